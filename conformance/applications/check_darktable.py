"""darktable builds all of its programs, and develops a raw picture as its CPU code does."""

import array
import math
import re
import struct
from pathlib import Path

from model import Application, Check, Form, Run, require

WIDTH, HEIGHT = 384, 256
#: darktable's two implementations of demosaicing treat the outermost pixels differently.
BORDER = 10
PROGRAMS = Path("/usr/share/darktable/kernels/programs.conf")


def raw_picture() -> bytes:
    """A DNG file: waves of colour and a chequer behind a Bayer filter."""

    def sample(x: int, y: int) -> int:
        colour = x % 2 + y % 2
        wave = 0.5 + 0.4 * math.sin(x / (17 + 6 * colour)) * math.cos(y / (29 - 5 * colour))
        return round(wave * (12000 if (x // 48 + y // 48) % 2 else 3000))

    pixels = struct.pack(f"<{WIDTH * HEIGHT}H", *(sample(x, y) for y in range(HEIGHT) for x in range(WIDTH)))
    byte, text, short, long, ratio, signed_ratio = (1, "B"), (2, "B"), (3, "H"), (4, "I"), (5, "I"), (10, "i")
    xyz_to_camera = [70, -15, -8, -45, 125, 22, -8, 15, 65]
    fields = {
        254: (long, [0]),  # The main picture,
        256: (long, [WIDTH]),
        257: (long, [HEIGHT]),
        258: (short, [16]),  # bits in a sample,
        259: (short, [1]),  # no compression,
        262: (short, [32803]),  # behind a colour filter.
        271: (text, list(b"Clinker\0")),
        272: (text, list(b"Waves\0")),
        273: (long, [8]),  # Where the pixels are.
        277: (short, [1]),
        278: (long, [HEIGHT]),
        279: (long, [len(pixels)]),
        33421: (short, [2, 2]),  # The filter's size and pattern.
        33422: (byte, [0, 1, 1, 2]),
        50706: (byte, [1, 4, 0, 0]),  # DNG's version.
        50708: (text, list(b"Clinker Waves\0")),
        50717: (long, [16383]),  # The white level.
        50721: (signed_ratio, [part for value in xyz_to_camera for part in (value, 100)]),
        50728: (ratio, [3, 4, 1, 1, 4, 5]),  # The white balance,
        50778: (short, [21]),  # under daylight.
    }
    body, directory = pixels, struct.pack("<H", len(fields))
    for tag, ((kind, code), values) in fields.items():
        data = struct.pack(f"<{len(values)}{code}", *values)
        count = len(values) // 2 if (kind, code) in (ratio, signed_ratio) else len(values)
        if len(data) > 4:
            body, data = body + data, struct.pack("<I", 8 + len(body))
        directory += struct.pack("<HHI4s", tag, kind, count, data)
    return b"II*\0" + struct.pack("<I", 8 + len(body)) + body + directory + bytes(4)


def build(run: Run) -> str:
    output = run("darktable-cltest")
    require("opencl is AVAILABLE" in output, "darktable does not accept the device")
    require(not re.search(r"could not (build|create)|failed to compile", output), "a program did not build")
    count = len(re.findall(r"^\w+\.cl\s", PROGRAMS.read_text(), re.MULTILINE))
    built = len(set(re.findall(r"(\w+)\.cl\.bin", output)))
    require(built == count, f"it tried {built} of its {count} programs")
    return f"its {count} programs build"


def develop(run: Run, name: str, *options: str) -> tuple[str, list[float]]:
    output = run("darktable-cli", "waves.dng", f"{name}.pfm", "--core", "--library", ":memory:", *options)
    _, _, _, pixels = (run.directory / f"{name}.pfm").read_bytes().split(b"\n", 3)
    values = array.array("f", pixels)
    require(len(values) == 3 * WIDTH * HEIGHT, "the picture has the wrong size")
    rows = (values[3 * WIDTH * y : 3 * WIDTH * (y + 1)] for y in range(BORDER, HEIGHT - BORDER))
    return output, [value for row in rows for value in row[3 * BORDER : -3 * BORDER]]


def export(run: Run) -> str:
    (run.directory / "waves.dng").write_bytes(raw_picture())
    # darktable turns OpenCL off if its first benchmark finds the CPU faster.
    output, actual = develop(run, "opencl", "-d", "opencl", "-d", "perf", "--conf", "opencl=TRUE")
    _, expected = develop(run, "cpu", "--disable-opencl")
    require(
        not re.search(r"fall(ing)? ?back|couldn't", output, re.IGNORECASE), "a module fell back to the CPU"
    )
    modules = re.findall(r"processed `([^']+)' on GPU", output)
    require("demosaic" in modules, f"only {modules} ran on the device")
    require(max(expected) - min(expected) > 0.2, "the CPU's picture is blank")
    differences = [abs(ours - theirs) for ours, theirs in zip(actual, expected, strict=True)]
    summary = f"{len(modules)} modules; largest difference {max(differences):.1e}"
    require(all(difference < 1 / 255 for difference in differences), summary)
    return summary


def checks(form: Form) -> list[Check]:
    both = [Check("build", build, launches_kernels=False), Check("export", export)]
    return {Form.QUICK: both[1:], Form.FULL: both, Form.SPEED: []}[form]


APPLICATION = Application("darktable", checks, debian="darktable", settings={"CLINKER_DEVICE_TYPE": "gpu"})
