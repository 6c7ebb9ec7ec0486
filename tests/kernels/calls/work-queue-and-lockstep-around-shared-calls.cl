/*!
[config]
global_size: 4
local_size: 4
arg_in: 1 buffer uint[8] repeat 0

[test]
kernel_name: from_a_queue
arg_out: 0 buffer uint[1] 8

[test]
kernel_name: in_lockstep
arg_out: 0 buffer uint[1] 4
!*/
uint f0(uint x, global uint *calls) { return x + atomic_inc(calls); }
#define LEVEL(n, m) uint f##n(uint x, global uint *calls) { return x & 1 ? f##m(x >> 1, calls) + n : f##m(x * 5 + 3, calls) ^ n; }
LEVEL(1, 0) LEVEL(2, 1) LEVEL(3, 2) LEVEL(4, 3) LEVEL(5, 4) LEVEL(6, 5) LEVEL(7, 6) LEVEL(8, 7)
LEVEL(9, 8) LEVEL(10, 9) LEVEL(11, 10) LEVEL(12, 11) LEVEL(13, 12) LEVEL(14, 13) LEVEL(15, 14) LEVEL(16, 15)
LEVEL(17, 16) LEVEL(18, 17) LEVEL(19, 18) LEVEL(20, 19) LEVEL(21, 20) LEVEL(22, 21) LEVEL(23, 22) LEVEL(24, 23)

kernel void from_a_queue(global uint *calls, global uint *state)
{
	if (get_local_id(0) == 0)
		*calls = 0;
	barrier(CLK_GLOBAL_MEM_FENCE);
	for (uint job; (job = atomic_inc(state)) < 8;)
		atomic_xor(state + 1, f24(job, calls));
}

// Some work-items make a call before a sum that has no barriers.
kernel void in_lockstep(global uint *sum, global uint *state)
{
	volatile local uint parts[8];
	uint id = get_local_id(0);
	parts[id] = parts[id + 4] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	if (id & 1)
		state[id + 1] = f24(id, state);
	parts[id] = 1;
	parts[id] += parts[id + 2];
	parts[id] += parts[id + 1];
	if (id == 0)
		*sum = parts[0];
	state[id + 1] += f24(id, state);
}
