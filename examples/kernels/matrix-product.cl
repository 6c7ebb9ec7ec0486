// C = A * B on tensor cores, for row-major matrices of halves, summed in floats.
//
// The build defines the device's product, TILE_M by TILE_N by TILE_K, and the BLOCK_M by BLOCK_N part of C that
// a work-group computes. Its PARTS_M by PARTS_N sub-groups of SUB_GROUP work-items share that block. The
// matrices are whole numbers of blocks.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

typedef clk_matrix(half, TILE_M, TILE_K, CLK_MATRIX_A) TileA;
typedef clk_matrix(half, TILE_K, TILE_N, CLK_MATRIX_B) TileB;
typedef clk_matrix(float, TILE_M, TILE_N, CLK_MATRIX_ACCUMULATOR) TileC;

#define ITEMS (PARTS_M * PARTS_N * SUB_GROUP)
// The tiles of one sub-group.
#define DOWN (BLOCK_M / PARTS_M / TILE_M)
#define ACROSS (BLOCK_N / PARTS_N / TILE_N)
// Rows are padded, so that the rows of a tile lie in different banks of local memory.
#define PITCH_A (BLOCK_K + 8)
#define PITCH_B (BLOCK_N + 8)
// How many pieces of eight halves each work-item moves for one step along k.
#define PIECES_A (BLOCK_M * BLOCK_K / 8 / ITEMS)
#define PIECES_B (BLOCK_K * BLOCK_N / 8 / ITEMS)
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

// Where a work-item's piece of a block is, in a matrix with a pitch.
static uint piece_at(uint piece, uint block_width, uint pitch)
{
    uint pieces_in_row = block_width / 8, item = get_local_id(0);
    return (item / pieces_in_row + piece * (ITEMS / pieces_in_row)) * pitch + item % pieces_in_row * 8;
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
void multiply(global float *c, global const half *a, global const half *b, uint n, uint k)
{
    local half near_a[BLOCK_M * PITCH_A] __attribute__((aligned(16)));
    local half near_b[BLOCK_K * PITCH_B] __attribute__((aligned(16)));
    uint top = get_sub_group_id() / PARTS_N * DOWN * TILE_M, left = get_sub_group_id() % PARTS_N * ACROSS * TILE_N;
    a += get_group_id(1) * BLOCK_M * k;
    b += get_group_id(0) * BLOCK_N;
    c += (get_group_id(1) * BLOCK_M + top) * n + get_group_id(0) * BLOCK_N + left;

    TileC sums[DOWN][ACROSS];
    EACH(y, DOWN) EACH(x, ACROSS) sums[y][x] = (TileC){0};
    uint4 next_a[PIECES_A], next_b[PIECES_B];
    EACH(i, PIECES_A) next_a[i] = *(global const uint4 *)(a + piece_at(i, BLOCK_K, k));
    EACH(i, PIECES_B) next_b[i] = *(global const uint4 *)(b + piece_at(i, BLOCK_N, n));

    for (uint done = 0; done < k;) {
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH(i, PIECES_A) *(local uint4 *)&near_a[piece_at(i, BLOCK_K, PITCH_A)] = next_a[i];
        EACH(i, PIECES_B) *(local uint4 *)&near_b[piece_at(i, BLOCK_N, PITCH_B)] = next_b[i];
        barrier(CLK_LOCAL_MEM_FENCE);

        // The next step's pieces travel while this one is multiplied. The last step fetches its own again.
        done += BLOCK_K;
        uint ahead = min(done, k - BLOCK_K);
        EACH(i, PIECES_A) next_a[i] = *(global const uint4 *)(a + ahead + piece_at(i, BLOCK_K, k));
        EACH(i, PIECES_B) next_b[i] = *(global const uint4 *)(b + (ulong)ahead * n + piece_at(i, BLOCK_N, n));

        EACH(z, BLOCK_K / TILE_K) {
            TileB row[ACROSS];
            EACH(x, ACROSS) {
                local half *start = &near_b[z * TILE_K * PITCH_B + left + x * TILE_N];
                row[x] = clk_matrix_load(TileB, start, PITCH_B, CLK_MATRIX_ROW_MAJOR);
            }
            EACH(y, DOWN) {
                local half *start = &near_a[(top + y * TILE_M) * PITCH_A + z * TILE_K];
                TileA tile = clk_matrix_load(TileA, start, PITCH_A, CLK_MATRIX_ROW_MAJOR);
                EACH(x, ACROSS) sums[y][x] = clk_matrix_mad(tile, row[x], sums[y][x]);
            }
        }
    }
    EACH(y, DOWN) EACH(x, ACROSS)
        clk_matrix_store(sums[y][x], c + y * TILE_M * n + x * TILE_N, n, CLK_MATRIX_ROW_MAJOR);
}
