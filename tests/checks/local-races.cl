#define ARGS global int *out, global int *in, global int *fresh, local int *spare
#define L ((int)get_local_id(0))
#define G ((int)get_global_id(0))

// finds: race at offset
// finds: of local variable `tile`
// finds: no barrier(CLK_LOCAL_MEM_FENCE)
kernel void reversal_without_a_barrier(ARGS)
{
	local int tile[64];
	tile[L] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	tile[L] = in[G]; // here
	out[G] = tile[63 - L]; // here
}

// finds: race at offset 20 of local variable `tile`
// finds: work-item (69, 0, 0) writes 4 bytes
// finds: work-item (104, 0, 0) reads 4 bytes
kernel void one_write_and_one_read(ARGS)
{
	local int tile[64];
	tile[L] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	if (G == 69)
		tile[5] = 1; // here
	if (G == 104)
		out[G] = tile[5]; // here
}

// finds: race
kernel void tile_is_refilled_too_soon(ARGS)
{
	local int tile[64];
	int sum = 0;
	for (int round = 0; round < 4; round++) {
		tile[L] = in[64 * round + L]; // here
		barrier(CLK_LOCAL_MEM_FENCE);
		for (int k = 0; k < 64; k++)
			sum += tile[k]; // here
	}
	out[G] = sum;
}

// finds: of argument 3 (`spare`)
kernel void reduction_relies_on_lockstep(ARGS)
{
	volatile local int *sums = spare;
	sums[L] = in[G];
	barrier(CLK_LOCAL_MEM_FENCE);
	for (int half_way = 32; half_way; half_way /= 2)
		if (L < half_way)
			sums[L] += sums[L + half_way]; // here
	barrier(CLK_LOCAL_MEM_FENCE);
	out[G] = sums[0];
}

// finds: of local variable `winner`
kernel void different_values_to_one_place(ARGS)
{
	local int winner;
	winner = L; // here
	barrier(CLK_LOCAL_MEM_FENCE);
	out[G] = winner;
}

// finds: updates 4 bytes
kernel void histogram_is_read_too_soon(ARGS)
{
	local int bins[64];
	bins[L] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	atomic_inc(&bins[in[G] * 7 % 64]); // here
	out[G] = bins[L]; // here
}

// finds: race
kernel void barrier_has_the_wrong_fence(ARGS)
{
	spare[L] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	spare[L] = in[G]; // here
	barrier(CLK_GLOBAL_MEM_FENCE);
	out[G] = spare[L ^ 1]; // here
}

// finds: race
kernel void fence_in_place_of_a_barrier(ARGS)
{
	spare[L] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	spare[L] = in[G]; // here
	mem_fence(CLK_LOCAL_MEM_FENCE);
	out[G] = spare[L ^ 32]; // here
}

// finds: race at offset 14
// finds: writes 1 byte
// finds: reads 16 bytes
kernel void byte_within_a_vector(ARGS)
{
	local int4 wide[64];
	wide[L] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	if (L == 50)
		((local char *)wide)[14] = 1; // here
	vstore4(wide[L], G, out); // here
}

// finds: race
kernel void scan_in_place(ARGS)
{
	spare[L] = in[G];
	for (int step = 1; step < 64; step *= 2) {
		barrier(CLK_LOCAL_MEM_FENCE);
		if (L >= step)
			spare[L] += spare[L - step]; // here
	}
	out[G] = spare[L];
}

// The writer is the last of the readers on any device that runs them in order.
// finds: race
kernel void one_of_many_readers_writes(ARGS)
{
	local int next;
	if (L == 0)
		next = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	out[G] = next; // here
	if (L == 63)
		next = 1; // here
}

// finds: of local variable `found`
kernel void flag_set_by_many_is_read_too_soon(ARGS)
{
	local int found;
	found = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	if (L < 4)
		found = 1; // here
	out[G] = found; // here
}

// launch: global=16,8 local=8,4 offset=100,200
// finds: work-item (109, 206, 0) writes
// finds: work-item (115, 205, 0) reads
kernel void two_dimensions_with_an_offset(ARGS)
{
	int x = get_global_id(0), y = get_global_id(1);
	spare[0] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	if (x == 109 && y == 206)
		spare[0] = 1; // here
	if (x == 115 && y == 205)
		out[0] = spare[0]; // here
}

// finds: of local variable `odd`
void put(local int *to, int value)
{
	*to = value; // here
}

kernel void through_a_call_and_a_choice(ARGS)
{
	local int even[64], odd[64];
	even[L] = odd[L] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	put((L % 2 ? odd : even) + L, 1);
	out[G] = odd[63 - L]; // here
}

// finds: race
kernel void asynchronous_copy_is_not_awaited(ARGS)
{
	spare[L] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	event_t copy = async_work_group_copy(spare, in, 64, 0); // here
	out[G] = spare[63 - L]; // here
	wait_group_events(1, &copy);
}

#define SLOT (get_sub_group_id() * get_max_sub_group_size() + get_sub_group_local_id())

// launch: global=128 local=128
// finds: race
kernel void sub_group_barrier_between_sub_groups(ARGS)
{
	spare[SLOT] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	spare[SLOT] = in[G]; // here
	sub_group_barrier(CLK_LOCAL_MEM_FENCE);
	out[G] = spare[(SLOT + get_max_sub_group_size()) % 128]; // here
}

// finds: race
kernel void second_sub_group_barrier_is_missing(ARGS)
{
	spare[SLOT] = in[G];
	sub_group_barrier(CLK_LOCAL_MEM_FENCE);
	out[G] = spare[SLOT ^ 1]; // here
	spare[SLOT] = 0; // here
}

// finds: race
kernel void own_element_of_a_copy_is_not_awaited(ARGS)
{
	spare[L] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	event_t copy = async_work_group_copy(spare, in, 64, 0); // here
	out[G] = spare[L]; // here
	wait_group_events(1, &copy);
}

// finds: race
kernel void copy_starts_without_a_barrier(ARGS)
{
	spare[L] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	spare[L] = in[G]; // here
	event_t copy = async_work_group_copy(out + 64 * get_group_id(0), spare, 64, 0); // here
	wait_group_events(1, &copy);
}

// finds: of local variable `found`
kernel void flag_is_read_by_one_that_filled_an_array(ARGS)
{
	local int found, work[64 * 64];
	found = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	for (int i = 0; i < in[64]; i++)
		work[64 * L + i] = i;
	if (L < 2)
		found = 1; // here
	if (L == 63)
		out[G] = found + work[64 * L]; // here
}

// launch: global=256 local=256
// finds: of local variable `found`
kernel void flag_is_read_after_a_sub_group_barrier(ARGS)
{
	local int found;
	found = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	if (get_sub_group_id() < 2 && get_sub_group_local_id() == 0)
		found = 1; // here
	sub_group_barrier(CLK_LOCAL_MEM_FENCE);
	if (get_sub_group_id() == get_num_sub_groups() - 1 && in[1])
		out[G] = found; // here
}

// finds: race
kernel void volatile_reduction_has_fences_for_barriers(ARGS)
{
	volatile local int *sums = spare;
	int sum = sums[L] = in[G];
	barrier(CLK_LOCAL_MEM_FENCE);
	for (int half_way = 32; half_way; half_way /= 2) {
		sum += sums[L ^ half_way]; // here
		mem_fence(CLK_LOCAL_MEM_FENCE);
		sums[L] = sum; // here
		mem_fence(CLK_LOCAL_MEM_FENCE);
	}
	out[G] = sum;
}
