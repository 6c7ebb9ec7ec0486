/*!
[config]
global_size: 4
local_size: 4
arg_in: 0 buffer uint[2] 0 0
arg_in: 1 buffer uint[4] 0 1 0 0
arg_out: 0 buffer uint[2] 3 1

[test]
kernel_name: count
!*/

// Old histograms count without atomics. Work-items in lockstep each store a count that is marked with their id, and
// those who then read another's try again.
kernel void count(global uint *out, global const uint *bins) {
    volatile local uint counts[2];
    size_t me = get_local_id(0);
    uint bin = bins[me];
    if (me < 2) counts[me] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (;;) {
        uint marked = (counts[bin] & 255) + 1 | (uint)me << 8;
        counts[bin] = marked;
        if (counts[bin] == marked) break;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < 2) out[me] = counts[me] & 255;
}
