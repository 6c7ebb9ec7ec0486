/*!
[config]
clc_version_min: 30

[test]
kernel_name: spaces
global_size: 3
local_size: 3
arg_in: 1 buffer int[2] 1 2
arg_out: 0 buffer int[3] 2 0 6

[test]
kernel_name: integers
arg_in: 1 buffer int[2] 1 2
arg_in: 2 ulong 4
arg_out: 0 buffer int[4] 2 0 0 0

[test]
kernel_name: loaded
arg_in: 1 int 1
arg_out: 0 buffer int[4] 4 0 6 0
!*/
kernel void spaces(global int *out, global int *in)
{
	local int shared[1];
	int own[2] = {5, 6}, i = get_local_id(0);
	shared[0] = 3;
	barrier(CLK_LOCAL_MEM_FENCE);
	int *any = i == 0 ? (int *)in : i == 1 ? (int *)shared : (int *)own;
	out[i] = any[1]; // stray: (1, 0, 0) reads 4 bytes at offset 4 of local variable `shared`
}

kernel void integers(global int *out, global int *in, ulong step)
{
	out[0] = *(global int *)((ulong)in + step);
	out[1] = *(global int *)((ulong)in + 2 * step); // stray: which is in no memory that the kernel may reach
	out[2] = *(global int *)(step * 1024); // stray: reads 4 bytes at address 0x1000,
	out[3] = ((global int *)0)[2]; // stray: reads 4 bytes at address 0x8,
}

kernel void loaded(global int *out, int one)
{
	local int first[2], second[2];
	int a[2] = {1, 2}, b[2] = {3, 4};
	private int *rows[2] = {a, b};
	local int *tiles[2] = {first, second};
	second[1] = 6;
	out[0] = rows[one][1];
	out[1] = rows[one][1000]; // stray: which is in no memory that the kernel may reach
	out[2] = tiles[one][1];
	out[3] = tiles[one][-1000]; // stray: which is in no memory that the kernel may reach
}
