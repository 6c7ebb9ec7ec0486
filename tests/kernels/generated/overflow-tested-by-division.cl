/*!
[config]
name: overflow-tested-by-division

[test]
name: by_limit
kernel_name: by_limit
global_size: 4
arg_in: 0 buffer uint[4] 0 0 0 0
arg_out: 0 buffer uint[4] 21 0 4294967295 0
arg_in: 1 buffer uint2[4] 3 7 65536 65536 65535 65537 2 2147483648

[test]
name: by_product
kernel_name: by_product
global_size: 4
arg_in: 0 buffer uint[4] 0 0 0 0
arg_out: 0 buffer uint[4] 21 0 4294967295 0
arg_in: 1 buffer uint2[4] 3 7 65536 65536 65535 65537 2 2147483648
!*/

/* NVIDIA's driver could not compile these. */
kernel void by_limit(global uint *out, global const uint2 *in)
{
	uint2 factors = in[get_global_id(0)];

	if (UINT_MAX / factors.x < factors.y)
		return;
	out[get_global_id(0)] = factors.x * factors.y;
}

kernel void by_product(global uint *out, global const uint2 *in)
{
	uint2 factors = in[get_global_id(0)];
	uint product = factors.x * factors.y;

	if (product / factors.x == factors.y)
		out[get_global_id(0)] = product;
}
