/*!
[test]
kernel_name: count_wrong
global_size: 4096
arg_in: 0 buffer uint[1] 0
arg_in: 1 int 32768
arg_out: 0 buffer uint[1] 0
!*/
// Integers give the exact sum. In the first two, the product differs from half of the addend's last place only in
// bits that a rounded product has lost.
kernel void count_wrong(global uint *wrong, int root)
{
    int id = get_global_id(0), near = id % 8, random = id * 0x9e3779b9u;
    long addend = (long)(0x800000 | random >> 9 & 0x7fffff) * (id & 8 ? -1 : 1);
    long cases[4][3] = {
        {root + near, root - near, addend * (1L << 31)},
        {root / 32 + 1, 1047553, addend * (1L << 31)},
        {random >> 8, random * 77u >> 8, addend * (1L << id % 38)},
        {random >> 8, random * 77u >> 8, -(long)convert_float_rte((random >> 8) * (long)(random * 77u >> 8))},
    };
    for (int i = 0; i < 4; i++) {
        long a = cases[i][0], b = cases[i][1], c = cases[i][2];
        // Powers of two take the operands across the range of floats, and change no digit.
        int left = id % 101 - 60, right = id % 67 - 60;
        float sum = fma(ldexp((float)a, left), ldexp((float)b, right), ldexp((float)c, left + right));
        if (sum != ldexp(convert_float_rte(a * b + c), left + right))
            atomic_inc(wrong);
    }
}
