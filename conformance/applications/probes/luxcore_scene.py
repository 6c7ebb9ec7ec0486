"""Renders a lit room with both of LuxCore's path tracers, and compares the pictures."""

import resource
import sys
import time
from typing import Any

import numpy
import pyluxcore

SIDE, BLOCK, SAMPLES, TASKS = 32, 8, 512, 8192
SCENE = """
scene.camera.lookat.orig = 0 -3.4 1
scene.camera.lookat.target = 0 0 1
scene.camera.up = 0 0 1
scene.textures.squares.type = checkerboard3d
scene.textures.squares.texture1 = 0.7 0.7 0.7
scene.textures.squares.texture2 = 0.1 0.2 0.6
scene.textures.squares.mapping.type = globalmapping3d
scene.textures.squares.mapping.transformation = 2 0 0 0  0 2 0 0  0 0 2 0  0.5 0.5 0.5 1
scene.materials.floor.type = matte
scene.materials.floor.kd = squares
scene.materials.back.type = glossy2
scene.materials.back.kd = 0.6 0.6 0.5
scene.materials.left.type = matte
scene.materials.left.kd = 0.7 0.1 0.1
scene.materials.right.type = metal2
scene.materials.right.preset = gold
scene.materials.right.uroughness = 0.4
scene.materials.right.vroughness = 0.4
scene.materials.lamp.type = matte
scene.materials.lamp.emission = 4 4 4
"""
QUADS = {
    "floor": [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)],
    "back": [(-1, 1, 0), (1, 1, 0), (1, 1, 2), (-1, 1, 2)],
    "left": [(-1, -1, 0), (-1, 1, 0), (-1, 1, 2), (-1, -1, 2)],
    "right": [(1, 1, 0), (1, -1, 0), (1, -1, 2), (1, 1, 2)],
    "lamp": [(-0.6, -0.6, 2), (-0.6, 0.6, 2), (0.6, 0.6, 2), (0.6, -0.6, 2)],
}
SETTINGS = f"""
sampler.type = SOBOL
sampler.sobol.adaptive.strength = 0
film.width = {SIDE}
film.height = {SIDE}
film.filter.type = NONE
film.outputs.0.type = RGB
film.outputs.0.filename = unused.exr
film.opencl.enable = 0
film.hw.enable = 0
opencl.cpu.use = 1
opencl.native.threads.count = 0
opencl.task.count = {TASKS}
batch.haltspp = {SAMPLES}
"""


def properties(text: str) -> Any:
    result = pyluxcore.Properties()
    result.SetFromString(text)
    return result


def render(engine: str, seed: int) -> tuple[Any, float]:
    """The mean colours of the picture's blocks, and the seconds until rendering began."""
    scene = pyluxcore.Scene()
    text = SCENE
    for name, corners in QUADS.items():
        scene.DefineMesh(name, corners, [(0, 1, 2), (0, 2, 3)], None, None, None, None)
        text += f"scene.objects.{name}.shape = {name}\nscene.objects.{name}.material = {name}\n"
    scene.Parse(properties(text))
    settings = properties(f"{SETTINGS}renderengine.type = {engine}\nrenderengine.seed = {seed}\n")
    # The list has CUDA's devices too, which would get a share of the picture.
    chosen = "".join(str(int("OPENCL" in kind)) for _, kind, *_ in pyluxcore.GetOpenCLDeviceList())
    settings.Set(pyluxcore.Property("opencl.devices.select", chosen))
    config = pyluxcore.RenderConfig(settings, scene)
    session = pyluxcore.RenderSession(config)
    start = time.monotonic()
    session.Start()
    preparation = time.monotonic() - start
    while not session.HasDone():
        time.sleep(0.5)
        session.UpdateStats()
    session.Stop()
    pixels = numpy.zeros(SIDE * SIDE * 3, numpy.float32)
    session.GetFilm().GetOutputFloat(pyluxcore.FilmOutputType.RGB, pixels)
    return pixels.reshape(SIDE // BLOCK, BLOCK, SIDE // BLOCK, BLOCK, 3).mean(axis=(1, 3)), preparation


def main() -> None:
    pyluxcore.Init()
    expected, again = render("PATHCPU", 1)[0], render("PATHCPU", 2)[0]
    actual, preparation = render("PATHOCL", 3)
    noise, error = (numpy.abs(other - expected).mean() / expected.mean() for other in (again, actual))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    summary = f"{error:.2%} from the CPU's picture, whose noise is {noise:.2%}"
    summary += f"; started in {preparation:.0f} s; peak {peak} MiB"
    # The OpenCL engine stops with a path unfinished in each task, and the engines differ by 0.5% anyway.
    if not error < 3 * noise + TASKS / (SIDE * SIDE * SAMPLES):
        sys.exit(summary)
    print("result:", summary)


if __name__ == "__main__":
    main()
