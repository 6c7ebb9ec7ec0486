/*!
[test]
name: exchange
cause: work-items do not see what others wrote to local memory before a barrier
kernel_name: k
global_size: 2048
local_size: 128
arg_in: 1 uint 100
arg_out: 0 buffer uint[2048] repeat 100
!*/

/* A count passes to a distant work-item in each round. */
kernel void k(global uint *out, uint rounds)
{
	local uint counts[128];
	uint own = get_local_id(0), count = 0;

	for (uint round = 0; round < rounds; round++) {
		counts[own] = count + 1;
		barrier(CLK_LOCAL_MEM_FENCE);
		count = counts[(own + 67) % 128];
		barrier(CLK_LOCAL_MEM_FENCE);
	}
	out[get_global_id(0)] = count;
}
