/*!
[config]
global_size: 4
arg_in: 1 buffer int[4] 0 1 2 3

[test]
kernel_name: chosen_pointer
arg_out: 0 buffer int[8] 11 2 11 2 1 12 1 12

[test]
kernel_name: chosen_twice
arg_out: 0 buffer int[8] 1 12 11 2 1 12 1 12

[test]
kernel_name: chosen_in_a_branch
arg_out: 0 buffer int[8] 11 2 11 2 1 12 1 12
!*/

// NVIDIA's driver can store to the other element, when an index into a small array is one of two constants.
#define KERNEL(name, choose)                                 \
	kernel void name(global int *out, global int *in)    \
	{                                                    \
		int i = get_global_id(0), x = in[i];         \
		int a[16] = {1, [11] = 2}, *p;               \
		choose;                                      \
		*p += 10;                                    \
		vstore2((int2)(a[0], a[11 + x / 8]), i, out); \
	}

KERNEL(chosen_pointer, p = x < 2 ? &a[0] : &a[11])
KERNEL(chosen_twice, p = x & 1 ? (x < 2 ? &a[0] : &a[11]) : &a[11])
KERNEL(chosen_in_a_branch, p = &a[11]; if (x < 2) { in[i] = 7; p = &a[0]; })
