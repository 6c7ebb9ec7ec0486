/*!
[config]
name: global-address-in-the-upper-half
clc_version_min: 20

[test]
name: upper half
kernel_name: k
global_size: 1
arg_in: 1 ulong 0xffff800000001000
arg_in: 2 int 0
arg_out: 0 buffer int[3] 1 0 0

[test]
name: lower half
kernel_name: k
global_size: 1
arg_in: 1 ulong 0x7fff00001000
arg_in: 2 int 0
arg_out: 0 buffer int[3] 1 0 0

[test]
name: local
kernel_name: k
global_size: 1
arg_in: 1 ulong 0
arg_in: 2 int 1
arg_out: 0 buffer int[3] 0 1 0

[test]
name: private
kernel_name: k
global_size: 1
arg_in: 1 ulong 0
arg_in: 2 int 2
arg_out: 0 buffer int[3] 0 0 1
!*/

/* RADV's buffers have addresses from 0xffff800000000000 up. Those here are made up, and never read through. */
kernel void k(global int *out, ulong address, int which)
{
	local int shared[2];
	int own[2];
	int *pointer = which == 0 ? (int *)(global int *)address : which == 1 ? (int *)shared : (int *)own;

	out[0] = to_global(pointer) != 0;
	out[1] = to_local(pointer) != 0;
	out[2] = to_private(pointer) != 0;
}
