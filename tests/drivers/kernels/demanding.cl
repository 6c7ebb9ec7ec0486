// Kernels that need all that a work-group can have, and a barrier.

#define TIMES_4(step, n) step(n) step(n + 1) step(n + 2) step(n + 3)
#define TIMES_16(step, n) TIMES_4(step, n) TIMES_4(step, n + 4) TIMES_4(step, n + 8) TIMES_4(step, n + 12)
#define TIMES_64(step) TIMES_16(step, 0) TIMES_16(step, 16) TIMES_16(step, 32) TIMES_16(step, 48)

#define ENTER(n) if (p[i + n] > n) { p[i + (n) * 2048] = 1;
#define LEAVE(n) p[i + (n) * 999] += 2; }
#define LOAD(n) kept[n] = p[i + (n) * 2048];
#define STORE(n) p[i + (n) * 2048] = kept[63 - (n)];

kernel void deep(global int *p)
{
    int i = get_local_linear_id();
    TIMES_64(ENTER) TIMES_64(LEAVE)
    barrier(CLK_GLOBAL_MEM_FENCE);
    p[i] = p[i ^ 1];
}

kernel void deep_and_wide(global int *p)
{
    int i = get_local_linear_id(), kept[64];
    TIMES_64(LOAD)
    TIMES_64(ENTER) TIMES_64(LEAVE)
    barrier(CLK_GLOBAL_MEM_FENCE);
    TIMES_64(STORE)
}

#ifdef __opencl_c_work_group_collective_functions
kernel void wide_in_sub_groups(global int *p)
{
    int i = get_local_linear_id(), kept[64];
    TIMES_64(LOAD)
    p[i] = work_group_scan_inclusive_add(p[i]);
    TIMES_64(STORE)
}
#endif
