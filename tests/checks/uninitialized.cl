#define ARGS global int *out, global int *in, global int *fresh, local int *spare
#define L ((int)get_local_id(0))
#define G ((int)get_global_id(0))

// finds: of argument 2 (`fresh`), which nothing has written; 128 such accesses
kernel void sum_into_a_new_buffer(ARGS)
{
	fresh[G] += in[G]; // here
}

// finds: work-item (127, 0, 0) reads 4 bytes at offset 1020 of argument 2
kernel void last_element_is_missed(ARGS)
{
	fresh[2 * G] = 1;
	if (G < 127)
		fresh[2 * G + 1] = 2;
	out[G] = fresh[2 * G + 1]; // here
}

// finds: nothing has written
kernel void half_of_a_word(ARGS)
{
	((global short *)fresh)[2 * G] = 1;
	out[G] = fresh[G]; // here
}

// finds: updates 4 bytes at offset 0
kernel void counter_is_never_cleared(ARGS)
{
	atomic_inc(fresh); // here
}

// finds: reads 4 bytes at offset 256 of local variable `tile`, which nothing has written
kernel void halo_is_not_loaded(ARGS)
{
	local int tile[65];
	tile[L] = in[G];
	barrier(CLK_LOCAL_MEM_FENCE);
	out[G] = tile[L + 1]; // here
}

// finds: of argument 3 (`spare`)
kernel void local_bins_are_never_cleared(ARGS)
{
	atomic_inc(&spare[L % 8]); // here
}

// finds: work-item (64, 0, 0) reads
kernel void only_the_first_group_writes(ARGS)
{
	local int scale;
	if (G == 0)
		scale = 3;
	barrier(CLK_LOCAL_MEM_FENCE);
	if (L == 0)
		out[G] = scale; // here
}
