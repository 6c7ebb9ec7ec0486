"""LuxCore's OpenCL path tracer, whose kernels are too large to inline, against its CPU engine."""

from model import Application, Check, Form, Run


def render(run: Run) -> str:
    # The wheel loads its allocator late, and conda-forge's LLVM would give its blocks to the C library.
    proxies = run.installation.python.parents[1].glob("lib/*/site-packages/*.libs/libtbbmalloc_proxy*")
    run.environment = {**run.environment, "LD_PRELOAD": " ".join(map(str, proxies))}
    return run.probe("luxcore_scene.py")


def checks(form: Form) -> list[Check]:
    return [] if form is Form.SPEED else [Check("picture", render)]


APPLICATION = Application(
    "luxcore",
    checks,
    wheels=("pyluxcore==2.11.2", "numpy"),
    # It would share the picture between OpenCL's devices and CUDA's. Vulkan ignores this variable.
    settings={"CUDA_VISIBLE_DEVICES": ""},
)
