/*!
[test]
kernel_name: edges
global_size: 3
arg_in: 1 buffer uint[3] 0 0x7fffffff 0xffffffff
arg_out: 0 buffer int[3] 0 27 63
!*/

// Each test is at the very edge of what the integer's bits allow, so none may be decided before the kernel runs.
kernel void edges(global int *out, global const uint *in) {
    uint bits = in[get_global_id(0)];
    float low = bits & 0x1ffffff, whole = bits, byte = bits & 255;
    out[get_global_id(0)] = (low >= 0x1p25f) | (-byte * 0.1f <= -25.5f) << 1 | (whole == 0x1p32f) << 2 |
                            (byte * 1e37f == INFINITY) << 3 | (fma(byte, byte, byte) >= 65280) << 4 |
                            ((float)(int)~(bits >> 1) - whole <= -0x1.8p32f) << 5;
}
