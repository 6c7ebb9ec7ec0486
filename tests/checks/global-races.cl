#define ARGS global int *out, global int *in, global int *fresh, local int *spare
#define L ((int)get_local_id(0))
#define G ((int)get_global_id(0))

// finds: race at offset 0 of argument 0 (`out`)
kernel void sum_without_atomics(ARGS)
{
	out[0] += in[G]; // here
}

// finds: race at offset 28 of argument 0 (`out`)
// finds: work-item (3, 0, 0) writes 4 bytes
// finds: work-item (100, 0, 0) writes 4 bytes
// finds: different work-groups
kernel void two_writes_in_two_groups(ARGS)
{
	if (G == 3)
		out[7] = 1; // here
	if (G == 100)
		out[7] = 2; // here
}

// finds: of argument 1 (`in`)
kernel void stencil_in_place(ARGS)
{
	int sum = in[G] + in[G + 2]; // here
	in[G + 1] = sum; // here
}

// launch: out-is-in
// finds: which is also offset
kernel void stencil_whose_arguments_are_one_buffer(ARGS)
{
	int sum = in[G] + in[G + 2]; // here
	out[G + 1] = sum; // here
}

// finds: different work-groups
kernel void barrier_between_groups(ARGS)
{
	in[G] = 1; // here
	barrier(CLK_GLOBAL_MEM_FENCE);
	out[G] = G ? in[G - 1] : 0; // here
}

// finds: no barrier(CLK_GLOBAL_MEM_FENCE)
kernel void barrier_orders_only_local_memory(ARGS)
{
	in[G] = 1; // here
	barrier(CLK_LOCAL_MEM_FENCE);
	out[G] = in[G ^ 1]; // here
}

// finds: in one work-group
kernel void second_barrier_is_missing(ARGS)
{
	in[G] = 1;
	barrier(CLK_GLOBAL_MEM_FENCE);
	out[G] = in[G ^ 33]; // here
	in[G] = 2; // here
}

// finds: updates 4 bytes
kernel void counter_is_cleared_by_the_kernel(ARGS)
{
	if (G == 0)
		out[0] = 0; // here
	atomic_inc(out); // here
}

// finds: writes 1 byte
kernel void bits_share_a_byte(ARGS)
{
	((global uchar *)out)[G / 8] |= 1 << G % 8; // here
}

// launch: global=16,8 local=8,4
// finds: race
kernel void rows_overlap(ARGS)
{
	int x = get_global_id(0), y = get_global_id(1);
	out[15 * y + x] = x; // here
}

// finds: of global variable `total`
global int total;

kernel void program_variable(ARGS)
{
	total = G; // here
}

// launch: global=256
// finds: different work-groups
kernel void flag_of_other_groups_is_read_after_a_barrier(ARGS)
{
	if (get_group_id(0) < 2 && L == 0)
		out[0] = 1; // here
	barrier(CLK_GLOBAL_MEM_FENCE);
	if (get_group_id(0) == 3)
		out[1 + G] = out[0]; // here
}

// launch: global=8 local=8
// finds: race at offset 0 of argument 0 (`out`)
kernel void flag_is_read_by_one_that_filled_a_buffer(ARGS)
{
	for (int i = 0; i < in[128]; i++)
		fresh[128 * G + i] = i;
	if (G < 2)
		out[0] = 1; // here
	if (G == 7)
		fresh[128 * G] = out[0]; // here
}

// finds: race at offset 0 of argument 0 (`out`)
kernel void volatile_sum(ARGS)
{
	volatile global int *sum = out;
	for (int i = 0; i < in[3]; i++)
		*sum += in[G + i]; // here
}
