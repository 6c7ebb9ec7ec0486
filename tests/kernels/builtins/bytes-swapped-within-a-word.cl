/*!
[config]
arg_in: 1 buffer uchar[4] 1 2 3 4
arg_out: 0 buffer uchar[4] 4 3 0 9

[test]
kernel_name: by_swizzle

[test]
kernel_name: by_shifts
!*/

// NVIDIA's Vulkan driver can turn the swapped pair into zero.
kernel void by_swizzle(global uchar4 *out, global const uchar4 *in) { *out = (uchar4)(in->wz, 0, 9); }

kernel void by_shifts(global uint *out, global const uchar4 *in) { *out = 9 << 24 | in->z << 8 | in->w; }
