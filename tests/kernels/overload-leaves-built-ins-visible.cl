/*!
[config]
clc_version_min: 30
build_options: -Wall -Werror

[test]
kernel_name: k
arg_out: 0 buffer float[2] 1.5 9
!*/
static __attribute__((overloadable)) uint mix(uint a, uint b, uint c) { return a + b + c; }

// Without the built-in `mix`, this still compiles, and calls the overload twice.
kernel void k(global float *out)
{
	out[0] = mix(1.0f, 2.0f, 0.5f);
	out[1] = mix(2u, 3u, 4u);
}
