/*!
[config]
name: zeros-keep-their-signs

[test]
name: half_turns
kernel_name: half_turns
global_size: 6 0 0
arg_in: 1 buffer float[6] -0 0.5 1 -1 1.5 0x1p100
arg_out: 0 buffer float3[6] -0 1 -0  1 0 inf  0 -1 -0  -0 -1 0  -1 0 -inf  0 1 0

[test]
name: through_integers
kernel_name: through_integers
global_size: 4 0 0
arg_in: 1 buffer float[4] -0 -0.5 -1.5 0.5
arg_out: 0 buffer float2[4] 0 0  0 0  -1 -1  0 0

[test]
name: bounds
kernel_name: bounds
global_size: 2 0 0
arg_in: 1 buffer float[2] -5 -inf
arg_in: 2 int 0
arg_out: 0 buffer float4[2] repeat -0
!*/

// The specification fixes the sign of each zero and infinity of these functions.
kernel void half_turns(global float3 *out, global const float *in) {
    float x = in[get_global_id(0)];
    out[get_global_id(0)] = (float3)(sinpi(x), cospi(x), tanpi(x));
}

// An integer has one zero, which converts to +0.
kernel void through_integers(global float2 *out, global const float *in) {
    float x = in[get_global_id(0)];
    out[get_global_id(0)] = (float2)((int)x, (long)x);
}

// An exact variant knows `zero`.
kernel void bounds(global float4 *out, global const float *in, int zero) {
    float x = in[get_global_id(0)];
    if (zero >= 0)
        out[get_global_id(0)] = (float4)(fmax(x, -0.0f), fmin(-x, -0.0f), max(x, -(float)zero), clamp(x, -0.0f, 1.0f));
}
