/*!
[config]
name: second-results-in-every-address-space

[test]
name: split
kernel_name: split
global_size: 1 0 0
arg_in: 2 buffer float2[1] -0x1.dp+2 -0x1p-40
arg_out: 0 buffer float2[4] -0x1.dp-1 -0x1p-1 0x1.8p-1 0x1.fffffep-1 -8 -1 0x1.8p-1 -0x1p-40
arg_out: 1 buffer int2[2] 3 -39 -4 0
!*/

// `fract` stays below one, and `remquo` rounds its quotient to nearest.
kernel void split(global float2 *floats, global int2 *ints, global const float2 *in) {
    local float2 whole;
    int2 quotient;
    floats[0] = frexp(*in, &ints[0]);
    floats[1] = fract(*in, &whole);
    floats[2] = whole;
    floats[3] = remquo(*in, (float2)2, &quotient);
    ints[1] = quotient;
}
