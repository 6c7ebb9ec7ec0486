/*!
[test]
kernel_name: edges
global_size: 4
global_offset: 10
arg_in: 1 buffer int[4] 1 2 3 4
arg_in: 2 buffer int[3] 100 200 300
arg_out: 0 buffer int[4] 102 204 306 3

[test]
kernel_name: vectors
global_size: 2
arg_in: 0 buffer int[7] repeat 5
arg_out: 0 buffer int[7] 6 6 6 6 5 5 5

[test]
kernel_name: chosen
global_size: 2
arg_in: 1 buffer int[1] 7
arg_in: 2 buffer int[8] repeat 9
arg_out: 0 buffer int[2] 0 9

[test]
kernel_name: swapped
arg_in: 1 buffer int[4] 1 2 3 4
arg_in: 2 buffer int[2] 10 20
arg_in: 3 int 4
arg_out: 0 buffer int[1] 24

[test]
kernel_name: null_and_atomic
global_size: 3
arg_in: 0 buffer int[2] 0 0
arg_in: 1 buffer int[1] NULL
arg_out: 0 buffer int[2] 1 1

[test]
kernel_name: table
arg_in: 1 int 3
arg_out: 0 buffer int[2] 0 0
!*/
kernel void edges(global int *out, global const int *in, constant int *add)
{
	int i = get_global_id(0) - 10;
	int before = in[i - 1]; // stray: (10, 0, 0) reads 4 bytes at offset -4 of argument 1 (`in`), which has 16 bytes
	int after = in[i + 1]; // stray: (13, 0, 0) reads 4 bytes at offset 16 of argument 1
	out[i] = before + after + add[i]; // stray: (13, 0, 0) reads 4 bytes at offset 12 of argument 2 (`add`)
}

kernel void vectors(global int4 *values)
{
	int4 old = values[get_global_id(0)]; // stray: reads 16 bytes at offset 16 of argument 0 (`values`), which has 28
	values[get_global_id(0)] = old + 1; // stray: writes 16 bytes at offset 16
}

int second(global const int *from)
{
	return from[1]; // stray: (0, 0, 0) reads 4 bytes at offset 4 of argument 1 (`small`)
}

kernel void chosen(global int *out, global const int *small, global const int *large)
{
	out[get_global_id(0)] = second(get_global_id(0) ? large : small);
}

kernel void swapped(global int *out, global int *a, global int *b, int count)
{
	int sum = 0;
	for (int i = 0; i < count; i++) {
		sum += *(global int *)((global char *)a + 4 * i); // stray: offset 12 of argument 2 (`b`)
		global int *other = a;
		a = b;
		b = other;
	}
	*out = sum;
}

kernel void null_and_atomic(global int *counts, global int *absent)
{
	int one = 1 + *absent; // stray: of argument 1 (`absent`), which is null or empty; 3 such accesses
	atomic_add(counts + get_global_id(0), one); // stray: (2, 0, 0) updates 4 bytes at offset 8 of argument 0
}

constant int primes[3] = {2, 3, 5};
constant int squares[3] = {1, 4, 9};

kernel void table(global int *out, int index)
{
	out[0] = primes[index]; // stray: offset 12 of constant variable `primes`, which has 12 bytes
	out[1] = squares[3]; // stray: offset 12 of constant variable `squares`
}
