"""Sums a buffer in PyOpenCL, with three habits for `clinker run --profile` to find."""

import numpy as np
import pyopencl as cl

COUNT = 4096
ROUNDS = 100
SOURCE = """\
kernel void scale(global const int *in, global int *out, int factor)
{
    out[get_global_id(0)] = factor * in[get_global_id(0)];
}

kernel void sum(global const int *in, global int *total)
{
    int part = work_group_reduce_add(in[get_global_id(0)]);
    if (get_local_id(0) == 0)
        atomic_add(total, part);
}
"""


def main() -> None:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    program = cl.Program(context, SOURCE).build("-cl-std=CL3.0")
    scale, add_up = (cl.Kernel(program, name) for name in ("scale", "sum"))

    ones, result = np.ones(COUNT, dtype=np.int32), np.zeros(1, dtype=np.int32)
    values, total = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=a) for a in (ones, result))
    scale(queue, (COUNT,), None, values, values, np.int32(3))
    for _ in range(ROUNDS):
        add_up(queue, (COUNT,), (2,), values, total).wait()
    cl.enqueue_copy(queue, result, total)
    print(f"The total is {result[0]}")


if __name__ == "__main__":
    main()
