"""The whole programs that work through PyOpenCL. Usage: arrays.py PROGRAM PLATFORM full|small.

Each makes its inputs, starts the clock, opens the platform, stops the clock when its results are on the host,
checks them and prints the seconds.
"""

import sys
import time

import numpy as np
import pyopencl as cl
from pyopencl import array, clmath
from pyopencl.elementwise import ElementwiseKernel


def open_queue(name: str) -> cl.CommandQueue:
    platform = next(platform for platform in cl.get_platforms() if platform.name == name)
    return cl.CommandQueue(cl.Context(platform.get_devices()[:1]))


def video(platform: str, small: bool) -> float:
    """Applies a tone curve to frames of 4K RGBA video, which go to the device and back one at a time."""
    frame_bytes, count = (640 * 360 * 4, 8) if small else (3840 * 2160 * 4, 60)
    frames = (
        np.random.default_rng(1).integers(2**64, size=(4, frame_bytes // 8), dtype=np.uint64).view(np.uint8)
    )
    graded = np.ones_like(frames)

    start = time.perf_counter()
    queue = open_queue(platform)
    curve = ElementwiseKernel(queue.context, "uchar *level", "level[i] = level[i] * (510 - level[i]) / 255")
    for index in range(count):
        frame = array.to_device(queue, frames[index % 4])
        curve(frame)
        frame.get(ary=graded[index % 4])
    elapsed = time.perf_counter() - start

    levels = frames[:, ::101].astype(np.int32)
    np.testing.assert_array_equal(graded[:, ::101], levels * (510 - levels) // 255)
    return elapsed


def statistics(platform: str, small: bool) -> float:
    """A short analysis, in which every operation is the first of its kind and so builds a program."""
    samples = np.random.default_rng(1).random(1 << (12 if small else 18), dtype=np.float32) + np.float32(0.5)

    start = time.perf_counter()
    values = array.to_device(open_queue(platform), samples)
    logs = clmath.log(values)
    centred = logs - array.sum(logs).get() / np.float32(len(samples))
    variance = array.sum(centred * centred).get() / len(samples)
    largest = array.max(abs(centred)).get()
    running = array.cumsum(values).get()
    elapsed = time.perf_counter() - start

    exact = np.log(samples.astype(np.float64))
    np.testing.assert_allclose([variance, largest], [exact.var(), abs(exact - exact.mean()).max()], rtol=1e-4)
    np.testing.assert_allclose(running, samples.cumsum(dtype=np.float64), rtol=1e-4)
    return elapsed


if __name__ == "__main__":
    program, platform_name, size = sys.argv[1:]
    print({"video": video, "statistics": statistics}[program](platform_name, size == "small"))
