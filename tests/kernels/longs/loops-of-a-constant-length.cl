/*!
[config]
global_size: 4
arg_in: 0 buffer int[256] repeat 1
arg_out: 1 buffer int[4] repeat 15

[test]
kernel_name: rising_pointer

[test]
kernel_name: falling_pointer

[test]
kernel_name: rising_long
!*/

// The step does not divide the length. NVIDIA's driver has made too many trips of such a loop.
kernel void rising_pointer(global int *in, global int *out) {
    global int *row = in + get_global_id(0) * 40, *counted = out + get_global_id(0);
    *counted = 0;
    for (global int *p = row; p < row + 29; p += 2)
        *counted += *p;
}

kernel void falling_pointer(global int *in, global int *out) {
    global int *last = in + get_global_id(0) * 40 + 39;
    int sum = 0;
    for (global int *p = last; p > last - 29; p -= 2)
        sum += *p;
    out[get_global_id(0)] = sum;
}

kernel void rising_long(global int *in, global int *out) {
    long first = get_global_id(0) * 40;
    int sum = 0;
    for (long i = first; i < first + 29; i += 2)
        sum += in[i];
    out[get_global_id(0)] = sum;
}
