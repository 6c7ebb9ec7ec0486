/*!
[config]
global_size: 64
local_size: 64
arg_in: 0 buffer int[4] repeat 0
arg_in: 1 buffer int[64] repeat 0 1 2 3
arg_in: 2 buffer int[4] 3 50 700 9000
arg_in: 3 int 3
arg_out: 0 buffer int[4] 192 3200 44800 0

[test]
kernel_name: tickets

[test]
kernel_name: tickets_with_two_exits

[test]
kernel_name: three_deep

[test]
kernel_name: plain_memory

[test]
kernel_name: carried_by_both
!*/
// The work-items leave the inner loop in different trips. Each must still see every value of `i`.
#define KERNEL(name) kernel void name(global int *sums, global int *own, global int *table, int n)

KERNEL(tickets)
{
	for (int i = 0; i <= get_group_id(0) + 2; i++) {
		while (atomic_inc(own + get_global_id(0)) & 3)
			;
		atomic_add(sums + i, table[i]);
	}
}

KERNEL(tickets_with_two_exits)
{
	for (int i = 0; i < n; i++) {
		for (;;) {
			int ticket = atomic_inc(own + get_global_id(0)) & 7;

			if (ticket == 0) {
				atomic_add(sums + i, table[i]);
				break;
			}
			if (ticket == 2) {
				atomic_sub(sums + i, -table[i]);
				break;
			}
		}
	}
}

KERNEL(three_deep)
{
	for (int i = 0; i < n; i++) {
		int ticket;

		do {
			do
				ticket = atomic_inc(own + get_global_id(0));
			while (ticket & 1);
		} while (ticket & 2);
		atomic_add(sums + i, table[i]);
	}
}

KERNEL(plain_memory)
{
	global int *count = own + get_global_id(0);

	for (int i = 0; i < n; i++) {
		// For all that a compiler knows, the second increment changes the first's variable.
		do {
			++*count;
			count[*count >> 30] += 4;
		} while (*count & 3);
		atomic_add(sums + i, table[i]);
	}
}

KERNEL(carried_by_both)
{
	int x = get_global_id(0);

	for (int i = 0; i < n; i++) {
#pragma unroll 1
		do
			x++;
		while (own[x & 63]);
		atomic_add(sums + i, table[i]);
	}
}
