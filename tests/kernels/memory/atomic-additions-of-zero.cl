/*!
[test]
kernel_name: add
global_size: 8
arg_in: 0 buffer int[3] 10 20 30
arg_out: 0 buffer int[3] 11 22 30
arg_in: 1 buffer int[8] 0 3 1 0 0 -1 0 0
arg_out: 2 buffer int[8] repeat 30
!*/

kernel void add(global int *sums, global const int *in, global int *seen)
{
	int i = get_global_id(0);
	atomic_add(&sums[i % 2], in[i]);
	seen[i] = atomic_add(&sums[2], in[i] / 4);
}
