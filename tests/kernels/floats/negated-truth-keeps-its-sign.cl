/*!
[config]
global_size: 4
local_size: 4
arg_in: 1 buffer int[4] 0 1 2 3

[test]
kernel_name: stored
arg_out: 0 buffer uint[4] 0xbf800000 0x80000000 0xbf800000 0x80000000

[test]
kernel_name: joined
arg_out: 0 buffer uint[4] 0x3f800000 0x80000000 0xbf800000 0xbf800000

[test]
kernel_name: chosen
arg_out: 0 buffer uint[4] 0x80000000 0x80000000 0xc0000000 0xc0000000
!*/

// The integer must not be negated in place of the float, which would give a positive zero.
kernel void stored(global uint *out, global const int *in) {
    local float values[4];
    uint me = get_local_id(0);
    if (in[me] < 9) values[me] = -(float)((get_global_id(0) + 1 & 1) != 0);
    out[get_global_id(0)] = as_uint(values[me]);
}

kernel void joined(global uint *out, global const int *in) {
    int value = in[get_global_id(0)];
    float result = 1;
    for (int trip = 0; trip < value; trip++) result = -(float)(value > 1);
    out[get_global_id(0)] = as_uint(result);
}

kernel void chosen(global uint *out, global const int *in) {
    float size = in[get_global_id(0)] > 1 ? 2.0f : 0.0f;
    out[get_global_id(0)] = as_uint(-size);
}
