/*!
[config]
require_device_extensions: cl_khr_fp64

[test]
kernel_name: k
global_size: 7
arg_in: 0 buffer ulong[14] 0x0 0x0 0xfffffffffffffffd 0xffffffffffffffff 0x800000000000 0x1000000000 0x800000000001 \
	0x1000000000 0xfffffffffffff7ff 0xfffffffffffffffe 0xffffffffffffffff 0x0 0x0 0x8000000000000000
arg_out: 0 buffer ulong[14] 0x0 0x0 0x1000 0x1 0xffff000000000000 0xffffffefffffffff 0xbc614e 0x0 0x4675000000000000 \
	0xc9f2c9cd0 0x7538dcfb76180000 0xffffffffffffffff 0x0 0x4000000000000000
arg_in: 1 buffer double[7] -0x1.8000000000000p-1 0x1.0000000000001p+64 -0x1.0000000000001p+100 0x1.78c29dccccccdp+23 \
	0x1.93e5939a08ceap+99 -0x1.158e460913d00p+63 0x1.0000000000000p+126
arg_out: 1 buffer double[7] 0x0.0p+0 -0x1.8000000000000p+1 0x1.0000000000000p+100 0x1.0000000000001p+100 \
	-0x1.0000000000001p+64 0x1.0000000000000p+64 -0x1.0000000000000p+127
!*/

/* Integers round to the nearest double, and doubles towards zero. */
kernel void k(global long long *integers, global double *reals)
{
	size_t i = get_global_id(0);
	double real = reals[i];

	reals[i] = integers[i];
	integers[i] = real;
}
