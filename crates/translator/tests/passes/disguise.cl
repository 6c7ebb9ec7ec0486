// The hidden zero is a 32-bit shift, which these cases count. No CPU driver needs it, so only the IR can show it.

// case: the count of a shift into the high half is hidden
// pass: disguise
// check: 1 LShr.i32
kernel void shifted(global int *out, global const uint *in) { *out = 0 < (long)((ulong)*in << 42); }

// case: so is a factor that does the same
// pass: disguise
// check: 1 LShr.i32
kernel void scaled(global int *out, global const uint *in) { *out = 0 < (long)(*in * 0x40000000000ul); }

// case: joins and rotations stay in sight
// pass: disguise
// check: 0 LShr.i32
kernel void rotated(global ulong *out, global const uint *in) { *out = (*out << 45 | *out >> 19) ^ ((ulong)in[0] << 32 | in[1]); }

// case: a sum is hidden from a test of its parity
// pass: disguise
// check: 1 LShr.i32
kernel void parity(global int *out, global const ulong *in, uint n) {
    if (((uint)*in + (n < 1)) & 1)
        *out = 1;
}

// case: a test of a single bit stays in sight
// pass: disguise
// check: 0 LShr.i32
kernel void bit(global int *out, uint mask) {
    if (mask & 1)
        *out = 1;
}

// case: the end of a pointer's loop is hidden
// pass: disguise
// check: 1 LShr.i32
kernel void row(global volatile int *all) {
    global volatile int *first = all + get_global_id(0) * 40;
    for (global volatile int *p = first; p < first + 29; p += 2)
        *p = 1;
}

// case: a -0 that is passed to a block is hidden
// pass: hide_floats
// check: 1 LShr.i32
kernel void joined(global float *out) {
    float x = out[1];
    if (get_group_id(0) == 1) {
        barrier(CLK_GLOBAL_MEM_FENCE);
        x = -0.0f;
    }
    *out = x;
}

// case: so is one that is selected
// pass: hide_floats
// check: 1 LShr.i32
kernel void selected(global float *out, int n) { *out = select(out[1], -0.0f, n); }
