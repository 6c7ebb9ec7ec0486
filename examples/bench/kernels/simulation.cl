// Grids and particles.

// A five-point Jacobi step. The border is copied.
kernel void stencil_2d(global float *out, global const float *in, int n)
{
    int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    bool border = x == 0 || y == 0 || x == n - 1 || y == n - 1;
    out[i] = border ? in[i] : 0.25f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

// A seven-point Laplacian on a periodic cube whose side is a power of two. A work-item does one column.
kernel void stencil_3d(global float *out, global const float *in, int n)
{
    int x = get_global_id(0), y = get_global_id(1), mask = n - 1;
#define AT(x, y, z) ((((z) & mask) * n + ((y) & mask)) * n + ((x) & mask))
    float below = in[AT(x, y, -1)], here = in[AT(x, y, 0)];
    for (int z = 0; z < n; z++) {
        float above = in[AT(x, y, z + 1)];
        float around = in[AT(x - 1, y, z)] + in[AT(x + 1, y, z)] + in[AT(x, y - 1, z)] + in[AT(x, y + 1, z)];
        out[AT(x, y, z)] = around + below + above - 6 * here;
        below = here;
        here = above;
    }
}

// Softened gravity between all pairs. A body is a position and a mass.
kernel void n_body(global float4 *pull, global const float4 *bodies, local float4 *tile)
{
    int me = get_local_id(0), size = get_local_size(0);
    float3 here = bodies[get_global_id(0)].xyz, sum = 0;
    for (int start = 0; start < get_global_size(0); start += size) {
        tile[me] = bodies[start + me];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < size; i++) {
            float3 to = tile[i].xyz - here;
            float inverse = rsqrt(dot(to, to) + 0.01f);
            sum += to * (tile[i].w * inverse * inverse * inverse);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    pull[get_global_id(0)] = (float4)(sum, 0);
}

// The assignment step of k-means, in eight dimensions.
kernel void nearest_centre(global int *nearest, global const float8 *points, constant float8 *centres, int count)
{
    float8 point = points[get_global_id(0)];
    float best = INFINITY;
    int choice = 0;
    for (int i = 0; i < count; i++) {
        float8 d = point - centres[i];
        float squared = dot(d.lo, d.lo) + dot(d.hi, d.hi);
        if (squared < best) {
            best = squared;
            choice = i;
        }
    }
    nearest[get_global_id(0)] = choice;
}

// Explicit fma and no contraction, so that every implementation follows the same orbit.
kernel void mandelbrot(global int *counts, float step, int limit)
{
#pragma OPENCL FP_CONTRACT OFF
    int column = get_global_id(0), row = get_global_id(1), count = 0;
    float cx = column * step - 1.5f, cy = row * step - 1, x = 0, y = 0;
    for (; count < limit && fma(x, x, y * y) <= 4; count++) {
        float next = fma(x, x, fma(-y, y, cx));
        y = fma(x + x, y, cy);
        x = next;
    }
    counts[row * get_global_size(0) + column] = count;
}
