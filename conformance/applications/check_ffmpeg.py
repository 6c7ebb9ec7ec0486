"""Each of FFmpeg's OpenCL filters, against the same filter on the reference library."""

import os
import re
from functools import partial
from pathlib import Path

from model import LAUNCH, Application, Check, Failure, Form, Run, require

PROGRAM = """
kernel void swirl(write_only image2d_t out, uint frame, read_only image2d_t in)
{
    const sampler_t sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, read_imagef(in, sampler, at + (int2)(at.y % 7, frame)));
}

kernel void waves(write_only image2d_t out, uint frame)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, 0.5f + 0.5f * sin(0.1f * (float4)(at.x, at.y, at.x + at.y, frame)));
}
"""
SIZE = "size=160x128:rate=10:duration=0.8"
PICTURE = f"testsrc2={SIZE}"


def unary(filter_: str, before: str = "format=yuv420p", after: str = "yuv420p") -> str:
    return f"{PICTURE},{before},hwupload,{filter_},hwdownload,format={after}"


def joined(filter_: str, pixels: str, *others: str) -> str:
    sources = [f"{PICTURE},format={pixels}", *others]
    uploads = "".join(f"{source},hwupload[in{index}];" for index, source in enumerate(sources))
    inputs = "".join(f"[in{index}]" for index in range(len(sources)))
    return f"{uploads}{inputs}{filter_},hwdownload,format={pixels}"


#: After its first frame tonemap has a race: one work-item updates the brightness while others read it.
HDR = "trim=end_frame=1,format=p010,setparams=color_trc=smpte2084:color_primaries=bt2020:colorspace=bt2020nc"
SHAKE = "trim=end_frame=1,loop=7:1,crop=144:112:8+3*sin(2*n):8+3*cos(n),format=yuv420p"
MAP = f"color={SIZE},format=gray16,geq=lum="
#: An overlay with an offset, or a map that reaches the edge, reads outside its image, which is undefined.
GRAPHS = {
    "avgblur": unary("avgblur_opencl=3"),
    "boxblur": unary("boxblur_opencl=2:2"),
    "colorkey": unary("colorkey_opencl=green:0.4:0.2", "format=rgba", "rgba"),
    "convolution": unary("convolution_opencl=0m='0 -1 0 -1 5 -1 0 -1 0'"),
    "deshake": unary("deshake_opencl", SHAKE),
    "dilation": unary("dilation_opencl"),
    "erosion": unary("erosion_opencl"),
    "nlmeans": unary("nlmeans_opencl=s=10:p=3:r=5"),
    "openclsrc": "openclsrc=source=program.cl:kernel=waves:size=160x128:format=rgba,hwdownload,format=rgba",
    "overlay": joined("overlay_opencl", "yuv420p", f"{PICTURE},scale=64:64,format=yuva420p,lut=a=128"),
    "pad": unary("pad_opencl=192:160:8:12:violet"),
    "prewitt": unary("prewitt_opencl"),
    "program": unary("program_opencl=source=program.cl:kernel=swirl"),
    "remap": joined("remap_opencl", "rgba", f"{MAP}W-1-X/2", f"{MAP}1+Y/2+X/4"),
    "roberts": unary("roberts_opencl"),
    "sobel": unary("sobel_opencl"),
    "tonemap": unary("tonemap_opencl=tonemap=hable:t=bt709:m=bt709:p=bt709:format=nv12", HDR, "nv12"),
    "transpose": unary("transpose_opencl=clock"),
    "unsharp": unary("unsharp_opencl=lx=5:ly=5:la=1.5"),
    "xfade": joined("xfade_opencl=fade:duration=0.4:offset=0.2", "yuv420p", f"smptebars={SIZE}"),
}


def compare(graph: str, run: Run) -> str:
    if run.reference is None:
        raise Failure("there is nothing to compare with: give --reference")
    (run.directory / "program.cl").write_text(PROGRAM)
    command = ["ffmpeg", "-v", "warning", "-init_hw_device", "opencl=cl:0.0", "-filter_hw_device", "cl"]
    command += ["-filter_complex", graph, "-frames:v", "8", "-f", "rawvideo"]
    run(*command, "actual")
    # tonemap counts on a new buffer being zero. The first variable makes the reference's so.
    environment = {**run.reference, "MALLOC_PERTURB_": "255", "CLINKER_LOG": "debug"}
    try:
        output = run(*command, "expected", environment=environment)
    except Failure as failure:
        raise Failure(f"the reference failed: {failure}") from None
    require(not LAUNCH.search(output), "the reference is Clinker too: is it in LD_LIBRARY_PATH?")
    actual, expected = ((run.directory / name).read_bytes() for name in ("actual", "expected"))
    require(len(set(expected)) > 2, "the reference's picture is blank")
    require(len(actual) == len(expected), f"{len(actual)} bytes, not {len(expected)}")
    # Writing a float to an 8-bit channel may round either way.
    largest = max(abs(ours - theirs) for ours, theirs in zip(actual, expected, strict=True))
    summary = f"largest difference {largest} of 255"
    require(largest <= 1, summary)
    return summary


def coverage(run: Run) -> str:
    filters = set(re.findall(r"^ \S+ (openclsrc|\w+(?=_opencl ))", run("ffmpeg", "-filters"), re.MULTILINE))
    require(filters == set(GRAPHS), f"FFmpeg and these checks differ in {sorted(filters ^ set(GRAPHS))}")
    return f"each of the {len(filters)} filters has a check"


def checks(form: Form) -> list[Check]:
    names = {Form.QUICK: ["overlay", "unsharp"], Form.FULL: list(GRAPHS), Form.SPEED: []}[form]
    whole = [Check("coverage", coverage, launches_kernels=False)] if form is Form.FULL else []
    return whole + [Check(name, partial(compare, GRAPHS[name])) for name in names]


def preloads() -> dict[str, str]:
    """FFmpeg loads Debian 12's libxcb-dri3, which is too old for conda-forge's lavapipe. That has its own."""
    prefix, _, _ = os.environ.get("VK_DRIVER_FILES", "").partition("/share/vulkan/icd.d/lvp_icd")
    library = Path(prefix, "lib/libxcb-dri3.so.0")
    return {"LD_PRELOAD": str(library)} if prefix and library.exists() else {}


APPLICATION = Application("ffmpeg", checks, debian="ffmpeg", settings=preloads())
