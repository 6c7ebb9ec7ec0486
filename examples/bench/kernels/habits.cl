// Kernels as people first write them, which leave the compiler most of the work.

// The sum stays in memory.
kernel void row_sums(global float *y, global const float *a, global const float *x, int n)
{
    int row = get_global_id(0);
    y[row] = 0;
    for (int k = 0; k < n; k++)
        y[row] += a[row * n + k] * x[k];
}

kernel void plain_product(global float *c, global const float *a, global const float *b, int n)
{
    int column = get_global_id(0), row = get_global_id(1);
    if (row < n && column < n) {
        c[row * n + column] = 0;
        for (int k = 0; k < n; k++)
            c[row * n + column] += a[row * n + k] * b[k * n + column];
    }
}

// The first dimension runs down the columns.
kernel void crosswise(global float *out, global const float *a, global const float *x, int n)
{
    int row = get_global_id(0), column = get_global_id(1);
    out[row * n + column] = a[row * n + column] - x[row] * x[column];
}

// Three lanes of each gathered position count, and only the nearer neighbours pull.
kernel void neighbours(global float4 *force, global const float4 *position, global const int *list, int count)
{
    uint me = get_global_id(0), all = get_global_size(0);
    float3 here = position[me].xyz, sum = 0;
    for (int j = 0; j < count; j++) {
        float3 to = position[list[j * all + me]].xyz - here;
        float squared = dot(to, to);
        if (squared < 0.5f)
            sum += to * ((0.5f - squared) / (squared + 1));
    }
    force[me] = (float4)(sum, 0);
}

kernel void first_at_least(global int *found, global const float *sorted, global const float *wanted, int n)
{
    int k = 0;
    while (k < n && sorted[k] < wanted[get_global_id(0)])
        k++;
    found[get_global_id(0)] = k;
}

// Each lane is a sum of its own until the end.
kernel void wide_sums(global float *out, global const float16 *in)
{
    float16 sum = 0;
    for (int i = 0; i < 16; i++)
        sum += in[i * get_global_size(0) + get_global_id(0)];
    float4 quarter = (sum.lo.lo + sum.lo.hi) + (sum.hi.lo + sum.hi.hi);
    out[get_global_id(0)] = quarter.x + quarter.y + quarter.z + quarter.w;
}

#define TILE 128
#define DEPTH 16

// A work-group computes a 128x128 tile of C = AB, and each work-item 8x8 of that.
kernel __attribute__((reqd_work_group_size(16, 16, 1)))
void tiled_product(global float *c, global const float *a, global const float *b, int n)
{
    local float a_tile[DEPTH][TILE + 2], b_tile[DEPTH][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int column = get_group_id(0) * TILE, row = get_group_id(1) * TILE;
    float sum[8][8] = {{0}};
    for (int k0 = 0; k0 < n; k0 += DEPTH) {
        for (int i = 0; i < TILE; i += 16) {
            a_tile[x][y + i] = a[(row + y + i) * n + k0 + x];
            b_tile[y][x + i] = b[(k0 + y) * n + column + x + i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < DEPTH; k++) {
            float across[8];
            for (int j = 0; j < 8; j++)
                across[j] = b_tile[k][x + 16 * j];
            for (int i = 0; i < 8; i++) {
                float down = a_tile[k][y + 16 * i];
                for (int j = 0; j < 8; j++)
                    sum[i][j] += down * across[j];
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j++)
            c[(row + y + 16 * i) * n + column + x + 16 * j] = sum[i][j];
}
