/*!
[config]
build_options: -cl-fast-relaxed-math

[test]
kernel_name: mark
global_size: 4
arg_in: 0 buffer float[8] 1 2 3 4 10 20 30 40
arg_in: 1 buffer int[4] 1 0 2 3
arg_out: 2 buffer float[4] 22 11 33 44
arg_out: 3 buffer int[4] 1 0 -2147483648 -2147483648
!*/

// The array is kept as floats, where the least int is a -0. Relaxed maths may lose a zero's sign, but not an int's.
kernel void mark(global const float *in, global const int *order, global float *sums, global int *marks) {
    struct { float x, y; int mark; } points[4];
    int own = get_global_id(0);
    for (int i = 0; i < 4; i++)
        points[i].x = in[i], points[i].y = in[i + 4], points[i].mark = i;
    points[own].mark = INT_MIN;
    sums[own] = points[order[own]].x + points[order[own]].y;
    marks[own] = points[order[own]].mark;
}
