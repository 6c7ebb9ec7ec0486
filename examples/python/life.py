"""Conway's Life in PyOpenCL, with a fault for `clinker run --check` to find. Usage: life.py [SIDE]

The kernel marks any change in the byte after the grid, and takes that to be at offset 90,000. That is
right only for the default side of 300. Give a smaller side only under --check.
"""

import sys

import numpy as np
import pyopencl as cl

GENERATIONS = 100
SOURCE = """\
kernel void life(global const uchar *now, global uchar *next)
{
    int side = get_global_size(0), x = get_global_id(0), y = get_global_id(1);
    int block = 0;
    for (int dy = side - 1; dy <= side + 1; dy++)
        for (int dx = side - 1; dx <= side + 1; dx++)
            block += now[(y + dy) % side * side + (x + dx) % side];
    uchar was = now[y * side + x], is = block == 3 || (block == 4 && was);
    next[y * side + x] = is;
    if (is != was)
        next[90000] = 1;
}
"""


def main() -> None:
    side = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    life = cl.Kernel(cl.Program(context, SOURCE).build(), "life")

    cells = np.zeros(side * side + 1, dtype=np.uint8)
    cells[:-1] = np.random.default_rng(1).random(side * side) < 1 / 3
    now, following = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=cells) for _ in range(2))
    for _ in range(GENERATIONS):
        life(queue, (side, side), None, now, following)
        now, following = following, now
    cl.enqueue_copy(queue, cells, now)

    verdict = "changed" if cells[-1] else "never changed"
    print(f"{cells[:-1].sum()} cells are alive on {queue.device.platform.name}, and the grid {verdict}")


if __name__ == "__main__":
    main()
