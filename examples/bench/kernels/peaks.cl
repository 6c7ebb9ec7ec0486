// The hardware's limits, for the type T that the build defines.

#ifdef INTEGER
// Squaring, because a compiler may collapse a linear chain of integers.
#define STEP(x) (x * x + b)
#else
#define STEP(x) (x * a + b)
#endif

kernel void triad(global float4 *out, global const float4 *a, global const float4 *b, float scale)
{
    size_t i = get_global_id(0);
    out[i] = a[i] + scale * b[i];
}

// Four independent chains hide the instruction's latency.
kernel void peak(global T *out, T a, T b, int rounds)
{
    T w = get_local_id(0), x = w + 1, y = w + 2, z = w + 3;
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < 32; i++) {
            w = STEP(w);
            x = STEP(x);
            y = STEP(y);
            z = STEP(z);
        }
    }
    out[get_global_id(0)] = (w + x) + (y + z);
}
