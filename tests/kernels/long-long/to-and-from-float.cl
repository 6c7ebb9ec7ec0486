/*!
[test]
kernel_name: k
global_size: 7
arg_in: 0 buffer ulong[14] 0x0 0x0 0xfffffffffffffffd 0xffffffffffffffff 0x0 0x1000001000 0x1 0x1000001000 \
	0xfffffeffffffffff 0xfffffffffffffffe 0xffffffffffffffff 0x0 0x0 0x8000000000000000
arg_out: 0 buffer ulong[14] 0x0 0x0 0xfffffffffffffffe 0xffffffffffffffff 0x0 0x1 0x0 0xffffffefffffe000 \
	0x800000000000 0x40 0x8000000000000000 0x0 0x0 0x8000000000000000
arg_in: 1 buffer float[7] 0x1.8000000000000p-1 -0x1.4000000000000p+1 0x1.0000000000000p+64 -0x1.0000020000000p+100 \
	0x1.0000020000000p+70 0x1.0000000000000p+63 -0x1.0000000000000p+127
arg_out: 1 buffer float[7] 0x0.0p+0 -0x1.8000000000000p+1 0x1.0000000000000p+100 0x1.0000020000000p+100 \
	-0x1.0000020000000p+64 0x1.0000000000000p+64 -0x1.0000000000000p+127
!*/

/* Integers round to the nearest float, and floats towards zero. */
kernel void k(global long long *integers, global float *reals)
{
	size_t i = get_global_id(0);
	float real = reals[i];

	reals[i] = integers[i];
	integers[i] = real;
}
