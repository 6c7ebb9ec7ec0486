/*!
[config]
require_device_extensions: cl_khr_int64_base_atomics cl_khr_int64_extended_atomics
global_size: 256
local_size: 128

[test]
name: sums carry between the words
kernel_name: sums
arg_out: 0 buffer ulong[4] repeat 549755813760 8128

[test]
name: extremes, and exchanges that compare both words
kernel_name: others
arg_in: 1 long4 NULL
arg_out: 0 buffer long[6] repeat 545460846593 -545460846592 549755813888
!*/
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

kernel void sums(global ulong *out)
{
    local ulong total, tickets;
    if (get_local_id(0) == 0)
        total = tickets = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    // Each work-item sees another multiple of the step.
    atom_add(&tickets, atom_add(&total, 0xffffffffUL) / 0xffffffffUL);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        vstore2((ulong2)(total, tickets), get_group_id(0), out);
}

kernel void others(global long *out, local long *shared)
{
    long id = get_local_id(0);
    if (id < 3)
        atom_xchg(&shared[id], 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id % 2)
        atom_max(&shared[0], id << 32 | (128 - id));
    atom_min(&shared[1], -(id << 32));
    for (long seen = 0, guess = 1; seen != guess;) {
        guess = seen;
        seen = atom_cmpxchg(&shared[2], guess, guess + (1L << 32));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < 3)
        out[3 * get_group_id(0) + id] = shared[id];
}
