/*!
[test]
kernel_name: tiles
global_size: 4
local_size: 4
arg_in: 1 int2 NULL
arg_out: 0 buffer int[4] 110 121 102 103

[test]
kernel_name: arrays
arg_in: 1 int 100000000
arg_out: 0 buffer int[4] 0 0 7 3

[test]
kernel_name: structs
arg_in: 1 buffer int[3] 1 2 3
arg_out: 0 buffer int[2] 3 0
!*/
kernel void tiles(global int *out, local int *given)
{
	local int tile[4], neighbour[4];
	int i = get_local_id(0);
	neighbour[i] = 100;
	tile[i] = i;
	barrier(CLK_LOCAL_MEM_FENCE);
	if (i == 3)
		tile[i + 1] = -1; // stray: (3, 0, 0) writes 4 bytes at offset 16 of local variable `tile`, which has 16 bytes
	given[i] = 10 * (i + 1); // stray: of argument 1 (`given`), which has 8 bytes
	barrier(CLK_LOCAL_MEM_FENCE);
	out[i] = tile[i] + neighbour[i] + given[i]; // stray: of argument 1 (`given`), which has 8 bytes; 2 such accesses
}

kernel void arrays(global int *out, int far)
{
	int fixed[2] = {1, 2}, indexed[3] = {1, 2, 3}, looped[4], lone = 7;
	fixed[2] = 5; // stray: writes 4 bytes at offset 8 of private variable `fixed`, which has 8 bytes
	out[0] = fixed[2]; // stray: reads 4 bytes at offset 8 of private variable `fixed`
	out[1] = indexed[far]; // stray: reads 4 bytes at offset 400000000 of private variable `indexed`
	((short *)&lone)[2] = 0; // stray: writes 2 bytes at offset 4 of private variable `lone`, which has 4 bytes
	out[2] = lone;
	for (int i = 0; i <= 4; i++)
		looped[i] = i; // stray: writes 4 bytes at offset 16 of private variable `looped`
	out[3] = looped[3];
}

typedef struct {
	int a, b;
} Pair;

kernel void structs(global Pair *out, global const Pair *in)
{
	*out = in[1]; // stray: reads 4 bytes at offset 12 of argument 1 (`in`)
}
