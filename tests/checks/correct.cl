#define ARGS global int *out, global int *in, global int *fresh, local int *spare
#define L ((int)get_local_id(0))
#define G ((int)get_global_id(0))

kernel void reversal(ARGS)
{
	spare[L] = in[G];
	barrier(CLK_LOCAL_MEM_FENCE);
	out[G] = spare[63 - L];
}

kernel void reduction(ARGS)
{
	spare[L] = in[G];
	for (int half_way = get_local_size(0) / 2; half_way; half_way /= 2) {
		barrier(CLK_LOCAL_MEM_FENCE);
		if (L < half_way)
			spare[L] += spare[L + half_way];
	}
	if (L == 0)
		atomic_add(out, spare[0]);
}

// launch: global=16,16 local=8,8
kernel void tiled_product(ARGS)
{
	local int a[8][8], b[8][8];
	int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1), sum = 0;
	for (int start = 0; start < 16; start += 8) {
		a[y][x] = in[16 * row + start + x];
		b[y][x] = in[16 * (start + y) + column];
		barrier(CLK_LOCAL_MEM_FENCE);
		for (int k = 0; k < 8; k += 2)
			sum += a[y][k] * b[k][x] + a[y][k + 1] * b[k + 1][x];
		barrier(CLK_LOCAL_MEM_FENCE);
	}
	out[16 * row + column] = sum;
}

kernel void scan_between_two_arrays(ARGS)
{
	local int one[64], other[64];
	local int *from = one, *to = other;
	from[L] = in[G];
	for (int step = 1; step < 64; step *= 2) {
		barrier(CLK_LOCAL_MEM_FENCE);
		to[L] = from[L] + (L >= step ? from[L - step] : 0);
		local int *swap = from;
		from = to, to = swap;
	}
	out[G] = from[L];
}

kernel void histogram(ARGS)
{
	if (L < 8)
		spare[L] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	atomic_inc(&spare[in[G] * 5 % 8]);
	barrier(CLK_LOCAL_MEM_FENCE);
	if (L < 8)
		atomic_add(&out[L], spare[L]);
}

kernel void equal_values_in_local_memory(ARGS)
{
	local int found;
	found = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	if (in[G] % 3 == 0)
		found = 1;
	barrier(CLK_LOCAL_MEM_FENCE);
	out[G] = found;
}

kernel void equal_values_are_read_back_at_once(ARGS)
{
	local int size;
	size = in[9];
	fresh[0] = in[8];
	out[G] = size + fresh[0];
}

kernel void equal_values_in_different_widths(ARGS)
{
	if (G % 2)
		*(global int4 *)out = (int4)(1, 2, 3, 4);
	else
		out[G / 2 % 4] = G / 2 % 4 + 1;
}

kernel void each_group_writes_one_value_for_its_own_use(ARGS)
{
	if (L == 0)
		fresh[0] = 7;
	barrier(CLK_GLOBAL_MEM_FENCE);
	out[G] = fresh[0];
}

kernel void neighbouring_bytes(ARGS)
{
	local uchar *bytes = (local uchar *)spare;
	bytes[L] = G;
	barrier(CLK_LOCAL_MEM_FENCE);
	((global uchar *)out)[G] = spare[L / 4] >> 8;
}

kernel void components_of_one_vector(ARGS)
{
	local int4 *vectors = (local int4 *)spare;
	if (L % 2)
		vectors[L / 2].xz = (int2)(1, L);
	else
		vectors[L / 2].yw = (int2)(2, L);
	barrier(CLK_LOCAL_MEM_FENCE);
	vstore4(vectors[L / 2], G, out);
}

typedef struct {
	char tag;
	short count;
	int sum;
} Record;

kernel void members_of_one_struct(ARGS)
{
	global Record *record = (global Record *)fresh + G / 4;
	switch (G % 4) {
	case 0: record->tag = 1; break;
	case 1: record->count = 2; break;
	case 2: record->sum = G; break;
	}
	barrier(CLK_GLOBAL_MEM_FENCE);
	out[G] = record->tag + record->count + record->sum;
}

// launch: out-is-in
kernel void map_in_place(ARGS)
{
	out[G] = 2 * in[G] + in[1000];
}

kernel void rounds_in_global_memory(ARGS)
{
	for (int round = 0; round < 5; round++) {
		int other = in[G ^ 1 << round];
		barrier(CLK_GLOBAL_MEM_FENCE);
		in[G] += other;
		barrier(CLK_GLOBAL_MEM_FENCE);
	}
	out[G] = in[G];
}

kernel void sum_of_floats_by_compare_exchange(ARGS)
{
	int seen = out[0], expected;
	do {
		expected = seen;
		seen = atomic_cmpxchg(out, expected, as_int(as_float(expected) + 1));
	} while (seen != expected);
}

kernel void volatile_look_before_an_atomic(ARGS)
{
	volatile local int *most = spare;
	*most = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	if (in[G] > *most)
		atomic_max(most, in[G]);
	barrier(CLK_LOCAL_MEM_FENCE);
	out[G] = *most;
}

kernel void compaction(ARGS)
{
	if (in[G] % 3 == 0)
		fresh[atomic_inc(out)] = G;
}

// lacks: local-races
// lacks: global-races
kernel void last_group_adds_the_sums(ARGS)
{
	local int is_last;
	if (L == 0) {
		fresh[get_group_id(0)] = G + 1;
		mem_fence(CLK_GLOBAL_MEM_FENCE);
		is_last = atomic_inc(out) == get_num_groups(0) - 1;
		mem_fence(CLK_GLOBAL_MEM_FENCE);
	}
	barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
	if (is_last && L == 1)
		out[1] = fresh[0] + fresh[1];
}

// lacks: local-races
// lacks: global-races
kernel void lock_in_local_memory(ARGS)
{
	local int lock, count;
	if (L == 0)
		lock = count = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	for (bool is_done = false; !is_done;)
		if (atomic_cmpxchg(&lock, 0, 1) == 0) {
			mem_fence(CLK_LOCAL_MEM_FENCE);
			count += L;
			mem_fence(CLK_LOCAL_MEM_FENCE);
			atomic_xchg(&lock, 0);
			is_done = true;
		}
	barrier(CLK_LOCAL_MEM_FENCE);
	out[G] = count;
}

kernel void asynchronous_copies(ARGS)
{
	event_t copy = async_work_group_copy(spare, in + 7, 200, 0);
	wait_group_events(1, &copy);
	spare[199 - L] += 1;
	barrier(CLK_LOCAL_MEM_FENCE);
	copy = async_work_group_copy(out + 200 * get_group_id(0), spare, 200, 0);
	wait_group_events(1, &copy);
}

kernel void whole_group_returns_early(ARGS)
{
	if (G >= 64)
		return;
	spare[L] = in[G];
	barrier(CLK_LOCAL_MEM_FENCE);
	out[G] = spare[63 - L];
}

kernel void divergent_branch_skips_its_barrier(ARGS)
{
	if (L % 2) {
		out[G] = 1;
		if (in[0] == 5)
			barrier(CLK_LOCAL_MEM_FENCE);
	}
}

kernel void loop_until_nothing_changes(ARGS)
{
	local int has_changed;
	int steps[4] = {0, 0, 0, 0};
	bool was_odd = in[G] % 2;
	spare[L] = (in[G] * 37 + 5) % 64;
	do {
		barrier(CLK_LOCAL_MEM_FENCE);
		int own = spare[L], least = min(own, spare[(L + 1) % 64]);
		has_changed = 0;
		barrier(CLK_LOCAL_MEM_FENCE);
		if (least < own) {
			spare[L] = least;
			steps[least % 4]++;
			has_changed = 1;
		}
		was_odd ^= least & 1;
		barrier(CLK_LOCAL_MEM_FENCE);
	} while (has_changed);
	out[G] = steps[L % 4] + 100 * was_odd;
}

kernel void groups_take_work_from_a_queue(ARGS)
{
	local int job;
	global int *results = out + 1;
	for (;;) {
		if (L == 0)
			job = atomic_inc(out);
		barrier(CLK_LOCAL_MEM_FENCE);
		int own = job;
		if (own >= 10)
			return;
		global int *target = results + 64 * own + L;
		barrier(CLK_LOCAL_MEM_FENCE);
		*target = own * L;
	}
}

kernel void groups_take_different_branches(ARGS)
{
	float value = in[G];
	if (G / 64 % 2) {
		spare[L] = value;
		barrier(CLK_LOCAL_MEM_FENCE);
		value += spare[L ^ 1];
	} else {
		for (int round = 0; round <= G / 128 + 2; round++) {
			barrier(CLK_LOCAL_MEM_FENCE);
			value *= 2;
		}
	}
	out[G] = value;
}

kernel void divergent_loop_before_a_barrier(ARGS)
{
	int sum = 0;
	for (int i = 0; i < L; i++)
		sum += in[i];
	spare[L] = sum;
	barrier(CLK_LOCAL_MEM_FENCE);
	out[G] = spare[63 - L];
}

// launch: global=20,6 local=8,4
kernel void partial_groups(ARGS)
{
	int own = get_local_id(1) * get_local_size(0) + get_local_id(0), count = get_local_size(0) * get_local_size(1);
	spare[own] = own;
	barrier(CLK_LOCAL_MEM_FENCE);
	out[get_global_id(1) * 20 + get_global_id(0)] = spare[count - 1 - own];
}

kernel void built_in_function_stores_a_result(ARGS)
{
	frexp((float)in[G], spare + L);
	frexp((float)in[G], fresh + G);
	barrier(CLK_LOCAL_MEM_FENCE);
	out[G] = spare[63 - L] + fresh[G];
}

// lacks: global-races
kernel void pointers_pass_through_memory(ARGS)
{
	local int *volatile near = spare + L;
	global int *rows[2] = {fresh, fresh + 128};
	*near = 1;
	rows[G % 2][G / 2] = 2;
	out[G] = spare[L] + fresh[G % 2 * 128 + G / 2];
}

kernel void unused_lanes_are_not_read(ARGS)
{
	global int4 *vectors = (global int4 *)fresh;
	vectors[G].y = G;
	int4 copy = vectors[G];
	out[G] = copy.y;
}

// launch: global=32768 local=64
kernel void more_groups_than_one_turn_has(ARGS)
{
	local int tile[1024];
	tile[16 * L] = in[L];
	spare[L] = G;
	if (G < 1 << 20)
		barrier(CLK_LOCAL_MEM_FENCE);
	atomic_add(&out[L], tile[16 * (63 - L)] + spare[L ^ 1]);
}

#define SLOT (get_sub_group_id() * get_max_sub_group_size() + get_sub_group_local_id())

kernel void exchanges_within_a_sub_group(ARGS)
{
	int value = 1;
	for (int round = 0; round < 3; round++) {
		spare[SLOT] = value;
		sub_group_barrier(CLK_LOCAL_MEM_FENCE);
		value += spare[SLOT ^ 1];
		sub_group_barrier(CLK_LOCAL_MEM_FENCE);
	}
	spare[SLOT] = value;
	barrier(CLK_LOCAL_MEM_FENCE);
	out[G] = spare[63 - SLOT];
}

kernel void exchanges_in_global_memory_at_each_level(ARGS)
{
	global int *own = fresh + 64 * get_group_id(0);
	own[SLOT] = 1;
	sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
	int sum = own[SLOT ^ 1];
	barrier(CLK_GLOBAL_MEM_FENCE);
	own[63 - SLOT] = sum + 1;
	barrier(CLK_GLOBAL_MEM_FENCE);
	out[G] = own[SLOT];
}

kernel void collectives_in_a_loop_that_a_vote_ends(ARGS)
{
	int value = in[G];
	while (work_group_any(value > 3))
		value = value / 2 + sub_group_all(value < 0);
	out[G] = work_group_scan_inclusive_add(value);
}

// launch: global=65536 local=64
kernel void equal_values_are_read_back_while_other_groups_run(ARGS)
{
	fresh[0] = in[8];
	out[L] = fresh[0];
	barrier(CLK_GLOBAL_MEM_FENCE);
}

kernel void equal_values_are_read_back_while_other_sub_groups_run(ARGS)
{
	local int size;
	int lane = get_sub_group_local_id();
	if (lane == 0)
		size = in[9];
	// This orders no local memory, but has the other sub-groups store before any reads.
	barrier(CLK_GLOBAL_MEM_FENCE);
	if (lane == 0)
		out[G] = size;
	if (lane == 1)
		size = in[9];
	sub_group_barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void each_sub_group_writes_one_value_for_its_own_use(ARGS)
{
	local int size;
	if (get_sub_group_local_id() == 0)
		size = fresh[0] = in[9];
	sub_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
	out[G] = size + fresh[0];
}

// launch: out-is-in
kernel void equal_values_are_read_back_through_another_argument(ARGS)
{
	out[1000] = 5;
	fresh[G] = 1;
	in[G] = in[1000];
}

// lacks: local-races
// lacks: global-races
kernel void volatile_flag_in_local_memory(ARGS)
{
	volatile local int is_ready;
	local int data;
	if (L == 0)
		is_ready = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	if (L == 0) {
		data = 5;
		mem_fence(CLK_LOCAL_MEM_FENCE);
		atomic_xchg(&is_ready, 1);
	}
	out[G] = 5;
	if (L == 63 && is_ready) {
		mem_fence(CLK_LOCAL_MEM_FENCE);
		out[G] = data;
	}
}

// lacks: local-races
// lacks: global-races
kernel void volatile_store_sets_a_flag_in_local_memory(ARGS)
{
	volatile local int is_ready;
	local int data;
	if (L == 0)
		is_ready = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	if (L == 20) {
		data = 5;
		mem_fence(CLK_LOCAL_MEM_FENCE);
		is_ready = 1;
	}
	out[G] = 5;
	if (is_ready) {
		mem_fence(CLK_LOCAL_MEM_FENCE);
		out[G] = data;
	}
}

kernel void volatile_counter_that_one_advances(ARGS)
{
	volatile global int *progress = out + 1000;
	if (G == 70)
		*progress += 1;
	out[G] = *progress < 2;
}

kernel void volatile_sum_under_a_lock(ARGS)
{
	volatile global int *sum = out + 1;
	for (bool is_done = L != 0; !is_done;)
		if (atomic_cmpxchg(out, 0, 1) == 0) {
			*sum += 1;
			atomic_xchg(out, 0);
			is_done = true;
		}
}

// lacks: local-races
// lacks: uninitialized
kernel void table_of_local_pointers(ARGS)
{
	local int one[64], other[64];
	local int *tiles[2] = {one, other};
	one[L] = in[G];
	for (int round = 0; round < in[4]; round++) {
		barrier(CLK_LOCAL_MEM_FENCE);
		tiles[(round + 1) % 2][L] = tiles[round % 2][(L + 1) % 64];
	}
	out[G] = one[L];
}

kernel void collective_orders_local_memory(ARGS)
{
	spare[L] = in[G];
	int sum = work_group_reduce_add(L);
	out[G] = sum + spare[63 - L];
}

kernel void components_of_a_volatile_vector(ARGS)
{
	volatile local int2 *pairs = (volatile local int2 *)spare;
	if (L % 2)
		pairs[L / 2].x = G;
	else
		pairs[L / 2].y = G;
	barrier(CLK_LOCAL_MEM_FENCE);
	out[G] = spare[L];
}
