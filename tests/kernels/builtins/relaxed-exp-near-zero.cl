/*!
[config]
build_options: -cl-fast-relaxed-math

[test]
kernel_name: k
arg_in: 1 buffer float[1] -0x1.6b8p-5
arg_out: 0 buffer float[1] 0x1.e9c726p-1 tolerance 2 ulp
!*/

// lavapipe's own exponential is just over the 3 ULP that relaxed maths allows here.
kernel void k(global float *out, global const float *in) { *out = exp(*in); }
