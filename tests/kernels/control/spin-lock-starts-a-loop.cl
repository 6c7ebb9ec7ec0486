/*!
[config]
global_size: 64
local_size: 64

[test]
kernel_name: k
arg_in: 0 buffer int[4] repeat 0
arg_in: 1 buffer int[1] 0
arg_in: 2 buffer int[4] 3 50 700 9000
arg_in: 3 int 3
arg_out: 0 buffer int[4] 192 3200 44800 0
!*/
// The work-items get the lock in different trips of the inner loop. Each must still see every value of `i`.
kernel void k(volatile global int *sums, volatile global int *lock, global int *table, int n)
{
	for (int i = 0; i < n; i++) {
		while (atomic_cmpxchg(lock, 0, 1) != 0)
			;
		int amount = table[i];

		mem_fence(CLK_GLOBAL_MEM_FENCE);
		sums[i] += amount;
		mem_fence(CLK_GLOBAL_MEM_FENCE);
		atomic_xchg(lock, 0);
	}
}
