/*!
[config]
name: spin-locks
clc_version_min: 20
global_size: 64
local_size: 64
arg_in: 0 buffer int[1] 0
arg_in: 1 buffer int[66] repeat 0
arg_out: 0 buffer int[1] 64

[test]
name: before_break
kernel_name: before_break

[test]
name: before_return
kernel_name: before_return

[test]
name: flag
kernel_name: flag

[test]
name: wait_then_work
kernel_name: wait_then_work

[test]
name: test_then_set
kernel_name: test_then_set

[test]
name: ticket
kernel_name: ticket

[test]
name: c11
kernel_name: c11

[test]
name: long_section
kernel_name: long_section

[test]
name: two_locks
kernel_name: two_locks

[test]
name: reloaded_address
kernel_name: reloaded_address

[test]
name: in_a_loop
kernel_name: in_a_loop

[test]
name: leaving_two_loops
kernel_name: leaving_two_loops

[test]
name: before_a_barrier
kernel_name: before_a_barrier

[test]
name: local_lock
kernel_name: local_lock

[test]
name: turns
kernel_name: turns

[test]
name: turns_with_a_long_flag
kernel_name: turns_with_a_long_flag

[test]
name: turns_with_a_flag_across_a_call
kernel_name: turns_with_a_flag_across_a_call

[test]
name: semaphore
kernel_name: semaphore

[test]
name: conditional
kernel_name: conditional

[test]
name: conditional_test_then_set
kernel_name: conditional_test_then_set

[test]
name: conditional_pair_in_a_loop
kernel_name: conditional_pair_in_a_loop

[test]
name: either_way
kernel_name: either_way

[test]
name: conditional_before_a_barrier
kernel_name: conditional_before_a_barrier

[test]
name: turns_after_the_first
kernel_name: turns_after_the_first
!*/

/*
 * Each work-item adds one to the count, under a lock. OpenCL does not promise progress here, yet programs
 * expect it. The holder must not wait for its sub-group before it releases the lock.
 */
#define KERNEL(name) kernel void name(volatile global int *count, volatile global int *locks)

void add(volatile global int *count, int amount)
{
	mem_fence(CLK_GLOBAL_MEM_FENCE);
	*count += amount;
	mem_fence(CLK_GLOBAL_MEM_FENCE);
}

void acquire(volatile global int *lock)
{
	while (atomic_cmpxchg(lock, 0, 1) != 0)
		;
}

void release(volatile global int *lock)
{
	atomic_xchg(lock, 0);
}

KERNEL(before_break)
{
	for (;;) {
		if (atomic_xchg(locks, 1) == 0) {
			add(count, 1);
			release(locks);
			break;
		}
	}
}

KERNEL(before_return)
{
	for (;;) {
		if (atomic_or(locks, 1))
			continue;
		add(count, 1);
		*locks = 0;
		return;
	}
}

KERNEL(flag)
{
	for (bool done = false; !done;) {
		if (atomic_xchg(locks, 1) == 0) {
			add(count, 1);
			release(locks);
			done = true;
		}
	}
}

KERNEL(wait_then_work)
{
	acquire(locks);
	add(count, 1);
	release(locks);
}

KERNEL(test_then_set)
{
	do {
		while (*locks)
			;
	} while (atomic_xchg(locks, 1));
	add(count, 1);
	release(locks);
}

KERNEL(ticket)
{
	int own = atomic_inc(locks);

	while (atomic_add(locks + 1, 0) != own)
		;
	add(count, 1);
	atomic_inc(locks + 1);
}

/* More than two contenders could keep each other out for ever. */
KERNEL(semaphore)
{
	if (get_global_id(0) >= 2)
		return;
	while (atomic_inc(locks) != 0)
		atomic_dec(locks);
	add(count, 32);
	atomic_dec(locks);
}

KERNEL(c11)
{
	volatile global atomic_int *lock = (volatile global atomic_int *)locks;
	int expected = 0;

	while (!atomic_compare_exchange_weak(lock, &expected, 1))
		expected = 0;
	add(count, 1);
	atomic_store(lock, 0);
}

KERNEL(long_section)
{
	acquire(locks);
	for (int i = 0; i < get_global_id(0) % 3; i++)
		add(count, 1);
	if (get_global_id(0) % 3 == 1) {
		release(locks);
		return;
	}
	add(count, get_global_id(0) % 3 ? -1 : 1);
	release(locks);
}

KERNEL(two_locks)
{
	acquire(locks + 1 + get_global_id(0) % 2);
	acquire(locks);
	add(count, 3);
	release(locks);
	release(locks + 1 + get_global_id(0) % 2);
	acquire(locks);
	add(count, -2);
	release(locks);
}

KERNEL(reloaded_address)
{
	acquire(locks + locks[1]);
	add(count, 1);
	release(locks + locks[1]);
}

KERNEL(in_a_loop)
{
	for (int i = 0; i <= get_global_id(0) % 4; i++) {
		acquire(locks);
		add(count, i == 0);
		release(locks);
	}
}

KERNEL(leaving_two_loops)
{
	for (int i = 0;; i++) {
		acquire(locks);
		if (i == get_global_id(0) % 4) {
			add(count, 1);
			release(locks);
			return;
		}
		release(locks);
	}
}

/* The barrier stays out of the loop, so every work-item sees the whole count. */
KERNEL(before_a_barrier)
{
	acquire(locks);
	add(locks + 1, 1);
	release(locks);
	barrier(CLK_GLOBAL_MEM_FENCE);
	atomic_add(count, locks[1] == 64);
}

KERNEL(local_lock)
{
	volatile local int lock;

	lock = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	while (atomic_xchg(&lock, 1))
		;
	add(count, 1);
	atomic_xchg(&lock, 0);
}

/* Each waits for a flag of its own, which the one before it sets. */
KERNEL(turns)
{
	size_t own = get_global_id(0);

	while (own && !locks[own])
		;
	add(count, 1);
	locks[own + 1] = 1;
}

KERNEL(turns_with_a_long_flag)
{
	int own = get_global_id(0);

	for (long done = 0; !done;) {
		if (*locks == own) {
			add(count, 1);
			done = 1;
		} else {
			locks[own + 1] = 1;
		}
	}
	*locks = own + 1;
}

KERNEL(turns_with_a_flag_across_a_call)
{
	int own = get_global_id(0);
	bool done;

	do {
		done = *locks == own;
		add(done ? count : locks + 1 + own, 1);
	} while (!done);
	*locks = own + 1;
}

/* In these, a path to the release bypasses the loop. */
KERNEL(conditional)
{
	bool takes_part = get_global_id(0) % 2;

	if (takes_part)
		acquire(locks);
	add(takes_part ? count : locks + 1 + get_global_id(0), 2);
	if (takes_part)
		release(locks);
}

KERNEL(conditional_test_then_set)
{
	bool takes_part = get_global_id(0) % 2;

	if (takes_part) {
		do {
			while (*locks)
				;
		} while (atomic_xchg(locks, 1));
	}
	add(takes_part ? count : locks + 1 + get_global_id(0), 2);
	if (takes_part)
		release(locks);
}

KERNEL(conditional_pair_in_a_loop)
{
	for (int i = 0; i < 4 + locks[65]; i++) {
		bool takes_part = get_global_id(0) % 4 == i;

		if (takes_part) {
			acquire(locks);
			acquire(locks + 1);
		}
		add(takes_part ? count : locks + 2, 1);
		if (takes_part) {
			release(locks + 1);
			release(locks);
		}
		barrier(CLK_GLOBAL_MEM_FENCE);
	}
}

KERNEL(either_way)
{
	if (get_global_id(0) % 2)
		acquire(locks);
	else
		while (atomic_or(locks, 1))
			;
	add(count, 1);
	release(locks);
}

KERNEL(conditional_before_a_barrier)
{
	bool takes_part = get_global_id(0) % 2;

	if (takes_part)
		acquire(locks);
	add(locks + 2 - takes_part, 1);
	if (takes_part)
		release(locks);
	barrier(CLK_GLOBAL_MEM_FENCE);
	atomic_add(count, locks[1] == 32);
}

KERNEL(turns_after_the_first)
{
	size_t own = get_global_id(0);

	if (own)
		while (!locks[own])
			;
	add(count, 1);
	locks[own + 1] = 1;
}
