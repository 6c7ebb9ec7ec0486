"""LuxCore's OpenCL path tracer, whose kernels are too large to inline, against its CPU engine."""

from model import Application, Check, Form, Run


def render(run: Run) -> str:
    # The wheel loads its allocator late, and conda-forge's LLVM would give its blocks to the C library.
    proxies = run.installation.python.parents[1].glob("lib/*/site-packages/*.libs/libtbbmalloc_proxy*")
    run.environment = {**run.environment, "LD_PRELOAD": " ".join(map(str, proxies))}
    # lavapipe's threads need a large stack for such kernels.
    return run.probe("luxcore_scene.py", under=("prlimit", f"--stack={512 << 20}"))


def checks(form: Form) -> list[Check]:
    return [] if form is Form.SPEED else [Check("picture", render)]


APPLICATION = Application(
    "luxcore",
    checks,
    wheels=("pyluxcore==2.11.2", "numpy"),
    # LLVM takes far too long to optimise its largest kernels for lavapipe.
    settings={"GALLIVM_PERF": "nopt"},
)
