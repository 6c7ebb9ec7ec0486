// Which accesses to local memory are noted. Each run of them between two barriers has one compare-exchange.
// with local-races

// case: reads that barriers keep from every store are not noted
// pass: check_bounds
// check: 1 AtomicCompareExchange
kernel void tiles(global int *out, local int *tile, int rounds)
{
	for (int round = 0; round < rounds; round++) {
		tile[get_local_id(0)] = round;
		barrier(CLK_LOCAL_MEM_FENCE);
		out[get_global_id(0)] += tile[round];
		barrier(CLK_LOCAL_MEM_FENCE);
	}
}

// case: they are if the next trip's stores may meet them
// pass: check_bounds
// check: 2 AtomicCompareExchange
kernel void one_barrier(global int *out, local int *tile, int rounds)
{
	for (int round = 0; round < rounds; round++) {
		tile[get_local_id(0)] = round;
		barrier(CLK_LOCAL_MEM_FENCE);
		out[get_global_id(0)] += tile[round];
	}
}

// case: a barrier for other memory keeps nothing apart
// pass: check_bounds
// check: 2 AtomicCompareExchange
kernel void other_memory(global int *out, local int *tile)
{
	tile[get_local_id(0)] = 1;
	barrier(CLK_GLOBAL_MEM_FENCE);
	out[get_global_id(0)] = tile[0];
}

// case: atomic operations that meet only each other are not noted
// pass: check_bounds
// check: 1 AtomicCompareExchange
kernel void counts(global int *out, local int *bins)
{
	bins[get_local_id(0)] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	atomic_inc(&bins[out[get_global_id(0)]]);
	barrier(CLK_LOCAL_MEM_FENCE);
	out[get_global_id(0)] = bins[get_local_id(0)];
}
