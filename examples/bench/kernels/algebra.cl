// Linear algebra on row-major matrices of T.

#define TILE 64
#define DEPTH 16

// A work-group computes a 64x64 tile of C = AB, and each work-item 4x4 of that.
kernel __attribute__((reqd_work_group_size(16, 16, 1)))
void gemm(global T *c, global const T *a, global const T *b, int n)
{
    local T a_tile[DEPTH][TILE + 1], b_tile[DEPTH][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int column = get_group_id(0) * TILE, row = get_group_id(1) * TILE;
    T sum[4][4] = {{0}};
    for (int k0 = 0; k0 < n; k0 += DEPTH) {
        for (int i = 0; i < TILE; i += 16) {
            a_tile[x][y + i] = a[(row + y + i) * n + k0 + x];
            b_tile[y][x + i] = b[(k0 + y) * n + column + x + i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int k = 0; k < DEPTH; k++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++)
                    sum[i][j] += a_tile[k][y + 16 * i] * b_tile[k][x + 16 * j];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            c[(row + y + 16 * i) * n + column + x + 16 * j] = sum[i][j];
}

// The first work-item gets the work-group's total.
T group_total(T value, local T *scratch)
{
    int me = get_local_id(0);
    scratch[me] = value;
    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < step)
            scratch[me] += scratch[me + step];
    }
    return scratch[me];
}

// A work-group for each row.
kernel void gemv(global T *y, global const T *a, global const T *x, int n, local T *scratch)
{
    global const T *row = a + get_group_id(0) * n;
    T sum = 0;
    for (int k = get_local_id(0); k < n; k += get_local_size(0))
        sum += row[k] * x[k];
    sum = group_total(sum, scratch);
    if (get_local_id(0) == 0)
        y[get_group_id(0)] = sum;
}

// One partial sum for each work-group.
kernel void reduce(global T *sums, global const T *values, uint count, local T *scratch)
{
    T sum = 0;
    for (uint i = get_global_id(0); i < count; i += get_global_size(0))
        sum += values[i];
    sum = group_total(sum, scratch);
    if (get_local_id(0) == 0)
        sums[get_group_id(0)] = sum;
}

kernel void transpose(global T *out, global const T *in, int n)
{
    local T tile[32][33];
    int x = get_local_id(0), column = get_group_id(0) * 32, row = get_group_id(1) * 32;
    for (int y = get_local_id(1); y < 32; y += 8)
        tile[y][x] = in[(row + y) * n + column + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int y = get_local_id(1); y < 32; y += 8)
        out[(column + y) * n + row + x] = tile[x][y];
}

// Compressed sparse rows, a work-item for each.
kernel void spmv(global T *y, global const int *starts, global const int *columns, global const T *values,
                 global const T *x)
{
    int row = get_global_id(0);
    T sum = 0;
    for (int i = starts[row]; i < starts[row + 1]; i++)
        sum += values[i] * x[columns[i]];
    y[row] = sum;
}
