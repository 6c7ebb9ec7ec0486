/*!
[config]
global_size: 4
arg_in: 1 buffer ulong[4] 0xffffffff00000000 0xffffffff00000001 0x1234567800000006 0x1234567800000007
arg_in: 2 buffer uint[4] 0 0 1 1

[test]
kernel_name: behind_a_join
arg_out: 0 buffer int[4] 5 2 2 5

[test]
kernel_name: behind_a_loop
arg_out: 0 buffer int[4] 5 2 5 2
!*/

// NVIDIA's driver has tested such a parity in 64 bits, with junk in the mask's high half. Here the mask is in its sight.
kernel void behind_a_join(global int *out, global const ulong *in, global const uint *counts) {
    int own = get_global_id(0);
    uint word = own < 100 ? (uint)in[own] + (counts[own] < 1) : counts[0];
    out[own] = word & 1 ? 5 : 2;
}

kernel void behind_a_loop(global int *out, global const ulong *in, global const uint *counts) {
    int own = get_global_id(0);
    uint word = in[own];
    for (uint i = 0; i <= counts[own]; i++)
        word += counts[i] < 1 && i == 0;
    out[own] = word & 1 ? 5 : 2;
}
