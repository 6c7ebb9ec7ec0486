/*!
[config]
global_size: 4
arg_in: 1 buffer float[4] 3 0x1p32 0x1.00001p32 0x1.8p40

[test]
kernel_name: low_word
arg_out: 0 buffer uint[4] 3 0 4096 0

[test]
kernel_name: low_word_of_signed
arg_out: 0 buffer uint[4] 4294967293 0 4294963200 0

[test]
kernel_name: low_bits_of_saturated
arg_out: 0 buffer uint[4] 3 0 0 0
!*/

// NVIDIA's driver would convert straight to 32 bits, which saturates.
#define KERNEL(name, expression)                                    \
	kernel void name(global uint *out, global const float *in) \
	{                                                           \
		float x = in[get_global_id(0)];                     \
		out[get_global_id(0)] = expression;                 \
	}

KERNEL(low_word, (ulong)x)
KERNEL(low_word_of_signed, (long)-x)
KERNEL(low_bits_of_saturated, convert_ulong_sat(x) & 63)
