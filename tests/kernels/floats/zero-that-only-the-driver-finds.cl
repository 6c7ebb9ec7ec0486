/*!
[config]
arg_in: 1 buffer float[2] 0 inf

[test]
name: bits that are shifted or masked away
kernel_name: from_arithmetic
global_size: 2
arg_out: 0 buffer float[8] nan 0 0 nan  0 0 nan nan

[test]
name: the upper half of a word in local memory
kernel_name: from_memory
global_size: 2
arg_out: 0 buffer float[2] nan nan
!*/
#ifdef cl_khr_fp64
typedef double real;
#else
typedef float real;
#endif

/* Integers that depend on the id, and yet are zero. A driver that sees so must not fold 0 / x or 0 * x. */
kernel void from_arithmetic(global float *out, global const float *in)
{
	uint i = get_global_id(0);
	float shifted = (uint)((ulong)(ushort)(i * 77) >> 32), masked = as_float((i << 8) & 0xff);
	float x = in[i];

	out[4 * i] = shifted / x;
	out[4 * i + 1] = masked / (x + 1);
	out[4 * i + 2] = shifted * x;
	out[4 * i + 3] = (real)masked / 0.0f;
}

kernel void from_memory(global float *out, global const float *in)
{
	local union { ulong whole; uint halves[2]; } words[2];
	uint me = get_local_id(0);

	words[me].whole = (ushort)(get_global_id(0) * 0x9e3779b9u);
	out[get_global_id(0)] = (real)words[me].halves[1] / 0.0f;
}
