#define ARGS global int *out, global int *in, global int *fresh, local int *spare
#define L ((int)get_local_id(0))
#define G ((int)get_global_id(0))

// finds: only part of work-group (1, 0, 0) reaches a barrier
// finds: work-item (126, 0, 0) waits here
// finds: work-item (127, 0, 0) has returned
kernel void early_return(ARGS)
{
	if (G >= 127)
		return;
	barrier(CLK_LOCAL_MEM_FENCE); // here
	out[G] = 1;
}

// finds: waits here instead
kernel void one_in_each_branch(ARGS)
{
	if (L % 2) {
		out[G] = 1;
		barrier(CLK_LOCAL_MEM_FENCE); // here
	} else {
		barrier(CLK_LOCAL_MEM_FENCE); // here
		out[G] = 2;
	}
}

// finds: has returned
kernel void loop_is_longer_for_some(ARGS)
{
	for (int i = L; i < 100; i += 64) {
		out[256 * get_group_id(0) + i] = 1;
		barrier(CLK_LOCAL_MEM_FENCE); // here
	}
}

// finds: reaches a barrier
kernel void within_the_guard_of_a_reduction(ARGS)
{
	for (int half_way = 32; half_way; half_way /= 2)
		if (L < half_way) {
			out[G] += half_way;
			barrier(CLK_LOCAL_MEM_FENCE); // here
		}
}

// finds: has returned
kernel void break_depends_on_data(ARGS)
{
	for (int round = 0; round < 8; round++) {
		if (in[G] == 70 + round)
			break;
		barrier(CLK_LOCAL_MEM_FENCE); // here
	}
	out[G] = 1;
}

// finds: in another call
void wait(void)
{
	barrier(CLK_LOCAL_MEM_FENCE); // here
}

kernel void two_calls_of_one_function(ARGS)
{
	if (L < 32) {
		wait();
		out[G] = 1;
	} else {
		out[G] = 2;
		wait();
	}
}

// finds: has returned
kernel void count_of_trips_comes_from_a_branch(ARGS)
{
	int trips = 1;
	if (L == 5) {
		out[G] = 1;
		trips = 2;
	}
	while (trips--)
		barrier(CLK_LOCAL_MEM_FENCE); // here
}

// finds: has returned
kernel void copy_is_awaited_by_one(ARGS)
{
	event_t copy = async_work_group_copy(spare, in, 64, 0);
	if (L == 0)
		wait_group_events(1, &copy); // here
}

// finds: has returned
kernel void reduction_by_part_of_a_group(ARGS)
{
	if (L < 40)
		out[G] = work_group_reduce_add(1); // here
}

// finds: another trip of an unrolled loop
kernel void one_barrier_in_different_trips(ARGS)
{
#pragma unroll
	for (int trip = 0; trip < 2; trip++) {
		if ((L + trip) % in[2])
			barrier(CLK_LOCAL_MEM_FENCE); // here
		out[G] += trip;
	}
}
