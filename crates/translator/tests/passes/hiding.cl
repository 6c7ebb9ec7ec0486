// The hidden zero is a 32-bit shift, which these cases count. No CPU driver needs it, so only the IR can show it.

// case: the count of a shift is hidden, and the zero that it is compared with
// pass: hide_long_constants
// check: 2 LShr.i32
kernel void shifted(global int *out, global const uint *in) { *out = 0 < (long)((ulong)*in << 42); }

// case: so is a factor
// pass: hide_long_constants
// check: 1 LShr.i32
kernel void scaled(global long *out) { *out *= 0x40000000000; }

// case: and what a loop starts from
// pass: hide_long_constants
// check: 1 LShr.i32
kernel void folded(global long *out, int n) {
    long sum = 5;
#pragma nounroll
    for (int i = 0; i < n; i++)
        sum = sum * sum + i;
    *out = sum;
}

// case: joins and rotations stay in sight
// pass: hide_long_constants
// check: 0 LShr.i32
kernel void rotated(global ulong *out, global const uint *in) { *out = rotate(*out, 45ul) ^ (*out << 7 | *out >> 19) ^ ((ulong)in[0] << 32 | in[1]); }

// case: so do a hash function's constants
// pass: hide_long_constants
// check: 0 LShr.i32
kernel void mixed(global ulong *out) { *out = (*out + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9; }

// case: complements and divisors
// pass: hide_long_constants
// check: 0 Add.i64
// check: 1 LShr.i32
kernel void divided(global ulong *out) { *out = ~*out / 7; }

// case: and addresses
// pass: hide_long_constants
// check: 0 LShr.i32
kernel void indexed(global int *out, long i) { out[3 * i + 7] = 1; }

// case: the mask and the test of a long's low half are hidden
// pass: hide_long_constants
// check: 2 LShr.i32
kernel void parity(global int *out, global const ulong *in, uint n) {
    if (((uint)*in + (n < 1)) & 1)
        *out = 1;
}

// case: also past a selection
// pass: hide_long_constants
// check: 1 LShr.i32
kernel void chosen(global uint *out, global const ulong *in, uint n) { *out = select((uint)*in + n, *out, n) & 6; }

// case: a high half stays in sight, for a product of words
// pass: hide_long_constants
// check: 0 LShr.i32
kernel void high(global ulong *out) { *out = mul_hi(out[0], out[1]); }

// case: and a double's, once it has met a variable
// pass: hide_long_constants
// check: 1 LShr.i32
kernel void bits(global uint *out, double x, uint n) { *out = (((uint)as_ulong(x) & 0xfff) + 1 + n) & 6; }

// case: those of an int stay in sight
// pass: hide_long_constants
// check: 0 LShr.i32
kernel void bit(global int *out, uint mask) {
    if (mask & 1)
        *out = 1;
}

// case: the length and the step of a pointer's loop are hidden
// pass: hide_long_constants
// check: 3 LShr.i32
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
    if ((int)get_group_id(0) == 1) {
        barrier(CLK_GLOBAL_MEM_FENCE);
        x = -0.0f;
    }
    *out = x;
}

// case: so is one that is selected
// pass: hide_floats
// check: 1 LShr.i32
kernel void selected(global float *out, int n) { *out = select(out[1], -0.0f, n); }

// case: both factors are hidden if they were extended in different ways
// pass: disguise
// check: 2 LShr.i32
kernel void mixed_signs(global long *out, global const uint *in) { *out = (long)in[0] * (int)in[1]; }

// case: but not in a product of two words, or with an argument
// pass: disguise
// check: 0 LShr.i32
kernel void words(global long *out, global const int *in, long pitch) { *out = (long)in[0] * in[1] + in[2] * pitch; }

// case: a signalling NaN that is only copied is hidden, and a quiet one is not
// pass: hide_floats
// check: 1 LShr.i32
kernel void nans(global float *out) { out[0] = as_float(0xffbe606d); out[9] = as_float(0xfffe606d); }

// case: floats that share their array with integers are kept as integers
// pass: lower_memory
// check: 0 Load(Array(0) 4).f32
// check: 2 Load(Array(0) 4).i32
kernel void beside(global uint *out, int i, int j)
{
    struct { float x[4]; uint n; } s = {{1, 2, 3, 4}, 0xffbe606d};
    s.x[i] = j;
    out[0] = s.x[j];
    out[9] = s.n;
}

// case: a quotient that may test for overflow is hidden, and one by a constant is not
// pass: disguise
// check: 2 LShr.i32
kernel void overflows(global uint *out, uint a, uint b) { *out = (UINT_MAX / a < b) + (a * 7 / 7 != a) + (b / 7 < a); }

// case: nor is one that is only stored
// pass: disguise
// check: 0 LShr.i32
kernel void quotient(global uint *out, uint a, uint b) { *out = a / b; }
