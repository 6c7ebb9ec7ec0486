"""Adds up numbers in PyOpenCL, with a race for `clinker run --check` to find.

The kernel has no barrier in its loop. That works wherever a work-group runs in lockstep, and nowhere else.
"""

import numpy as np
import pyopencl as cl

COUNT, GROUP = 4096, 32
SOURCE = """\
kernel void total(global const int *numbers, global int *result)
{
    local volatile int sums[32];
    int own = get_local_id(0);
    sums[own] = numbers[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 16; step > 0; step /= 2) {
        if (own < step)
            sums[own] += sums[own + step];
    }
    if (own == 0)
        atomic_add(result, sums[0]);
}
"""


def main() -> None:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    total = cl.Kernel(cl.Program(context, SOURCE).build(), "total")

    numbers, result = np.arange(COUNT, dtype=np.int32), np.zeros(1, dtype=np.int32)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data) for data in (numbers, result)]
    total(queue, (COUNT,), (GROUP,), *buffers)
    cl.enqueue_copy(queue, result, buffers[1])
    print(f"the total is {result[0]}, and should be {numbers.sum()}")


if __name__ == "__main__":
    main()
