/*!
[config]
global_size: 2
arg_in: 1 buffer int[2] 3 -1
arg_out: 0 buffer long[2] 6442450944 -2147483648

[test]
kernel_name: product_and_sum

[test]
kernel_name: two_products

[test]
kernel_name: shifted_product

[test]
kernel_name: sum_then_product
!*/

// NVIDIA's driver gathers these into a product with 2^31, and takes that for a negative int.
#define KERNEL(name, expression)                                  \
	kernel void name(global long *out, global const int *in) \
	{                                                         \
		long x = in[get_global_id(0)];                    \
		out[get_global_id(0)] = expression;               \
	}

KERNEL(product_and_sum, x * 0x7fffffff + x)
KERNEL(two_products, x * 0x50000000 - x * -0x30000000)
KERNEL(shifted_product, x * 0x10000 << 15)
KERNEL(sum_then_product, (x + x) * 0x40000000)
