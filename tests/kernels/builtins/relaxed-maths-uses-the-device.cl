/*!
[config]
name: relaxed-maths-uses-the-device
build_options: -cl-fast-relaxed-math
shader_contains: Sin
shader_contains: Log2
shader_contains: Exp2

[test]
name: relaxed
kernel_name: relaxed
global_size: 1 0 0
arg_in: 1 buffer float[1] -2
arg_out: 0 buffer float4[1] -0.9093 0.1353 -8 16 tolerance 0.01
!*/

// A negative number's odd powers keep their sign.
kernel void relaxed(global float4 *out, global const float *in) {
    *out = (float4)(sin(*in), exp(*in), pow(*in, 3), pow(*in, 4));
}
