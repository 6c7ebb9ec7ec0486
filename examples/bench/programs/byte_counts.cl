// Adds to the count of each byte value. A work-group has 256 work-items.
kernel void count_bytes(global uint *counts, global const uint *words, uint length)
{
	local uint own[256];
	uint item = get_local_id(0);
	own[item] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	for (uint i = get_global_id(0); i < length; i += get_global_size(0)) {
		uint word = words[i];
		for (int shift = 0; shift < 32; shift += 8)
			atomic_inc(&own[word >> shift & 255]);
	}
	barrier(CLK_LOCAL_MEM_FENCE);
	atomic_add(&counts[item], own[item]);
}
