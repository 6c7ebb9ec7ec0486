// Algorithms in which a work-group of 256 cooperates through local memory.

#define GROUP 256
#define BLOCK (2 * GROUP)

// A Stockham radix-2 transform of 512 points for each work-group.
kernel void fft(global float2 *out, global const float2 *in)
{
    local float2 points[BLOCK];
    int me = get_local_id(0), base = get_group_id(0) * BLOCK;
    float2 a = in[base + me], b = in[base + me + GROUP];
    for (int span = 1; span < BLOCK; span *= 2) {
        int k = me & (span - 1), to = 2 * me - k;
        float cosine, sine = sincos(-M_PI_F * k / span, &cosine);
        b = (float2)(b.x * cosine - b.y * sine, b.x * sine + b.y * cosine);
        points[to] = a + b;
        points[to + span] = a - b;
        barrier(CLK_LOCAL_MEM_FENCE);
        a = points[me];
        b = points[me + GROUP];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[base + me] = a;
    out[base + me + GROUP] = b;
}

// Inclusive prefix sums within blocks of 1024, and each block's total.
kernel void scan_blocks(global uint4 *out, global uint *totals, global const uint4 *in)
{
    local uint sums[GROUP];
    int me = get_local_id(0);
    uint4 v = in[get_global_id(0)];
    v.y += v.x;
    v.z += v.y;
    v.w += v.z;
    sums[me] = v.w;
    for (int step = 1; step < GROUP; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint before = me >= step ? sums[me - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[me] += before;
    }
    out[get_global_id(0)] = v + (sums[me] - v.w);
    if (me == GROUP - 1)
        totals[get_group_id(0)] = sums[me];
}

kernel void add_earlier_blocks(global uint4 *values, global const uint *scanned_totals)
{
    if (get_group_id(0) > 0)
        values[get_global_id(0)] += scanned_totals[get_group_id(0) - 1];
}

uint lower_of_pair(uint pair, uint gap)
{
    return 2 * pair - (pair & (gap - 1));
}

// The steps of a bitonic sort that stay within one block, for run lengths from `first` to `last`.
kernel void sort_blocks(global uint *out, global const uint *in, uint first, uint last)
{
    local uint keys[BLOCK];
    uint me = get_local_id(0), base = get_group_id(0) * BLOCK;
    keys[me] = in[base + me];
    keys[me + GROUP] = in[base + me + GROUP];
    for (uint run = first; run <= last; run *= 2) {
        for (uint gap = min(run / 2, (uint)GROUP); gap > 0; gap /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint i = lower_of_pair(me, gap), a = keys[i], b = keys[i + gap];
            if ((a > b) == (((base + i) & run) == 0)) {
                keys[i] = b;
                keys[i + gap] = a;
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[base + me] = keys[me];
    out[base + me + GROUP] = keys[me + GROUP];
}

kernel void sort_step(global uint *keys, uint run, uint gap)
{
    uint i = lower_of_pair(get_global_id(0), gap), a = keys[i], b = keys[i + gap];
    bool rising = (i & run) == 0;
    keys[i] = rising ? min(a, b) : max(a, b);
    keys[i + gap] = rising ? max(a, b) : min(a, b);
}

kernel void clear(global uint *values)
{
    values[get_global_id(0)] = 0;
}

kernel void histogram(global uint *bins, global const uchar4 *bytes, uint count)
{
    local uint own[GROUP];
    int me = get_local_id(0);
    own[me] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_global_id(0); i < count; i += get_global_size(0)) {
        uchar4 four = bytes[i];
        atomic_inc(&own[four.x]);
        atomic_inc(&own[four.y]);
        atomic_inc(&own[four.z]);
        atomic_inc(&own[four.w]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&bins[me], own[me]);
}
