/*!
[config]
name: double-roots-near-a-tie
require_device_extensions: cl_khr_fp64

[test]
name: root
kernel_name: root
global_size: 12 0 0
arg_in: 1 buffer double[12] 0x1.0000000000001p+0 0x1.0000000000003p+0 0x1.256565cadcbf4p+0 \
  0x1.2b035c1197f48p+0 0x1.d407bb3641da5p+0 0x1.e99893042c2cbp+0 0x1.4eb5f85e783a9p+1 0x1.5b95344972fe2p+1 \
  0x1.ffffffffffffdp+1 0x1.fffffffffffffp+1 0x1.fffffffffffffp+1023 0x1.8000000000000p-901
arg_out: 0 buffer double[12] 0x1.0000000000000p+0 0x1.0000000000001p+0 0x1.120f999e99374p+0 \
  0x1.14ac03ef7226dp+0 0x1.5a24e31b39fa6p+0 0x1.62077061349eap+0 0x1.9df88f9ecb617p+0 0x1.a5db1ce4c605bp+0 \
  0x1.ffffffffffffep+0 0x1.fffffffffffffp+0 0x1.fffffffffffffp+511 0x1.bb67ae8584caap-451
!*/

// Most of these roots are within 2^-48 ULP of half-way between two doubles.
kernel void root(global double *out, global const double *in) {
    out[get_global_id(0)] = sqrt(in[get_global_id(0)]);
}
