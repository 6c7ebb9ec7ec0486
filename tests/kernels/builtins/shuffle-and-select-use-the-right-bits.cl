/*!
[config]
name: shuffle-and-select-use-the-right-bits

[test]
name: pick
kernel_name: pick
global_size: 1 0 0
arg_in: 1 buffer int4[1] 13 -1 2 8
arg_out: 0 buffer int4[3] 21 23 12 10 10 21 12 13 20 20 20 20
!*/

// A shuffle ignores a mask's high bits. `select` tests the top bit of a vector's lanes, but all of a scalar.
kernel void pick(global int4 *out, global const int4 *mask) {
    int4 a = (int4)(10, 11, 12, 13), b = (int4)(20, 21, 22, 23);
    out[0] = shuffle2(a, b, as_uint4(*mask));
    out[1] = select(a, b, *mask);
    out[2] = select(a.x, b.x, mask->z);
}
