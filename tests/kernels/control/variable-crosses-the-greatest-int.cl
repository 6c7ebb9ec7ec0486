/*!
[config]
global_size: 4
local_size: 4
arg_out: 0 buffer uint[4] 0 0x1010100 0 0x1010100

[test]
kernel_name: flipped

[test]
kernel_name: counted
!*/

// NVIDIA's Vulkan driver can miss that such a variable takes a second value.
#define KERNEL(name, next)                                                   \
    kernel void name(global uint *out) {                                     \
        union { uint words[8]; uchar bytes[32]; } marks = {};                \
        uint value = 0x7fffffff;                                             \
        for (uint round = 0; round < 5 && get_local_id(0) & 1; round++) {    \
            for (uint trip = 0; trip <= marks.words[4] % 4ul; trip++) value = next; \
            vstore2((uchar2)1, 0, marks.bytes + value % 31);                 \
        }                                                                    \
        out[get_global_id(0)] = marks.words[0];                              \
    }

KERNEL(flipped, ~value)
KERNEL(counted, value + 1 - 2 * (round & 1))
