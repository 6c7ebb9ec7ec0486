/*!
[config]
global_size: 2
arg_in: 1 long 1073741824

[test]
kernel_name: past_the_greatest_int
arg_out: 0 buffer long[2] 3221225472 2147483648

[test]
kernel_name: below_the_least_int
arg_out: 0 buffer long[2] -2147483649 -3221225472

[test]
kernel_name: below_zero
arg_out: 0 buffer long[2] 4 4

[test]
kernel_name: starts_past_its_bound
arg_out: 0 buffer long[2] 1012 1501

[test]
kernel_name: steps_back
arg_out: 0 buffer long[2] -4294967296 -4294967295
!*/

// Each loop's start and bound fit an int, and its counter need not.
kernel void past_the_greatest_int(global long *out, long unused) {
    long k = get_local_id(0) & 1 ? 1 << 30 : 0x3fffffff;
#pragma nounroll
    while (k <= INT_MAX)
        k += 1 << 30;
    out[get_global_id(0)] = k + (k > INT_MAX ? k & 1 : -1);
}

kernel void below_the_least_int(global long *out, long unused) {
    long k = (long)(get_global_id(0) & 1) - 1;
#pragma nounroll
    while (k >= INT_MIN)
        k -= 1 << 30;
    out[get_global_id(0)] = k < INT_MIN ? k : 0;
}

kernel void below_zero(global long *out, long unused) {
    int trips = 0;
#pragma nounroll
    for (ulong k = 4 + (get_global_id(0) & 1) * 3; k > 0 && trips < 4; k -= 3)
        trips += k < 100 || k > 1ul << 40;
    out[get_global_id(0)] = trips;
}

kernel void starts_past_its_bound(global long *out, long unused) {
    size_t k = (get_global_id(0) & 1) * 489;
#pragma nounroll
    do
        k += 12;
    while (k < 10);
    out[get_global_id(0)] = k > 10 ? k + 1000 : 0;
}

kernel void steps_back(global long *out, long length) {
    long k = get_global_id(0) & 1, step = -(int)length;
#pragma nounroll
    for (int trips = 0; k < 100 && trips < 4; trips++)
        k += step;
    out[get_global_id(0)] = k < INT_MIN ? k : 0;
}
