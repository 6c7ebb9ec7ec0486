/*!
[config]
name: geometry-neither-overflows-nor-underflows

[test]
name: measure
kernel_name: measure
global_size: 4 0 0
arg_in: 1 buffer float2[4] 0x1.8p+121 0x1p+122 0x1.8p-119 -0x1p-118 -inf 5 0 0
arg_out: 0 buffer float3[4] 0x1.4p+122 0.6 0.8 0x1.4p-118 0.6 -0.8 inf -1 0 0 0 0 tolerance 3 ulp
!*/

// The squares of these vectors are out of range, but their lengths and directions are not.
kernel void measure(global float3 *out, global const float2 *in) {
    float2 p = in[get_global_id(0)];
    out[get_global_id(0)] = (float3)(length(p), normalize(p));
}
