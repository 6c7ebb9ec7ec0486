/*!
[config]
clc_version_min: 30
require_device_extensions: cl_khr_subgroup_ballot

[test]
kernel_name: barriers
global_size: 16
local_size: 16
arg_in: 1 int 3
arg_out: 0 buffer uint[16] 167 2 100 12 171 38 9 95 67 240 182 138 88 86 28 0

[test]
kernel_name: sub_groups
global_size: 4
local_size: 4
arg_in: 1 int 3
arg_out: 0 buffer uint[8] 4095 0 4095 2570 4095 0 4095 2570

[test]
kernel_name: lock
global_size: 16
arg_in: 0 buffer uint[4] 0 0 0 0
arg_out: 0 buffer uint[4] 0 69448458 0 5324154
!*/
// Work-items take different numbers of trips through the shared functions, and must meet again after them.
// Each level calls the one below from two places, of which one runs.
uint f0(uint x) { return x * 3 + 1; }
#define LEVEL(n, m) uint f##n(uint x) { return x & 1 ? f##m(x >> 1) + n : f##m(x * 5 + 3) ^ n; }
LEVEL(1, 0) LEVEL(2, 1) LEVEL(3, 2) LEVEL(4, 3) LEVEL(5, 4) LEVEL(6, 5) LEVEL(7, 6) LEVEL(8, 7)
LEVEL(9, 8) LEVEL(10, 9) LEVEL(11, 10) LEVEL(12, 11) LEVEL(13, 12) LEVEL(14, 13) LEVEL(15, 14) LEVEL(16, 15)
LEVEL(17, 16) LEVEL(18, 17) LEVEL(19, 18) LEVEL(20, 19) LEVEL(21, 20) LEVEL(22, 21) LEVEL(23, 22) LEVEL(24, 23)

uint reversed(local uint *all, uint x)
{
	all[get_local_id(0)] = x;
	barrier(CLK_LOCAL_MEM_FENCE);
	x = all[15 - get_local_id(0)];
	if (x & 2)
		x = f24(x);
	barrier(CLK_LOCAL_MEM_FENCE);
	return x;
}

kernel void barriers(global uint *out, int rounds)
{
	local uint all[16];
	uint id = get_local_id(0), x = id % 3 ? f24(id) : id;
	for (int round = 0; round < rounds; round++) {
		x = reversed(all, x);
		for (uint i = 0; i < id % 3; i++)
			x = f20(x);
	}
	out[id] = x % 256;
}

uint present(uint *x)
{
	if (*x & 4)
		*x = f24(*x);
	return sub_group_ballot(1).x;
}

kernel void sub_groups(global uint *out, int rounds)
{
	uint id = get_local_id(0), x = id, all = 0, odd = 0;
	for (int round = 0; round < rounds; round++) {
		for (uint i = 0; i < id; i++)
			x = f24(x);
		all = all << 4 | present(&x);
		odd <<= 4;
		if (id & 1 && round != 1) {
			x = f22(x);
			odd |= present(&x);
		}
	}
	out[2 * id] = all;
	out[2 * id + 1] = rounds > 3 ? x : odd;
}

void acquire(volatile global uint *lock) { while (atomic_xchg(lock, 1)); }
void release(volatile global uint *lock) { mem_fence(CLK_GLOBAL_MEM_FENCE); atomic_xchg(lock, 0); }

void add(volatile global uint *state, uint x)
{
	state += x % 2 * 2;
	x = f20(x);
	acquire(state);
	mem_fence(CLK_GLOBAL_MEM_FENCE);
	state[1] += f24(x);
	release(state);
}

kernel void lock(volatile global uint *state)
{
	add(state, get_global_id(0));
	add(state, get_global_id(0) + 16);
}
