"""OpenCV's `UMat` operations, against its CPU code."""

import re

from model import LAUNCH, PROBES, Application, Check, Form, Run, require


def operations(run: Run, *names: str) -> str:
    """OpenCV falls back silently, so each operation must launch a kernel between its own two lines."""
    output = run(run.installation.python, PROBES / "opencv_operations.py", *names)
    results = re.findall(r"^start (\w+)$(.*?)^(same|different)", output, re.MULTILINE | re.DOTALL)
    require(results, "no operation ran")
    wrong = [name for name, _, verdict in results if verdict != "same"]
    require(not wrong, f"different results in {', '.join(wrong)}")
    idle = [name for name, between, _ in results if run.kernels and not LAUNCH.search(between)]
    require(not idle, f"no kernel ran for {', '.join(idle)}")
    return f"{len(results)} operations match"


def checks(form: Form) -> list[Check]:
    names = ["add", "gaussian_blur", "equalize"] if form is Form.QUICK else []
    return [] if form is Form.SPEED else [Check("operations", lambda run: operations(run, *names))]


APPLICATION = Application(
    "opencv", checks, wheels=("opencv-python-headless==5.1.0.95",), settings={"CLINKER_DEVICE_TYPE": "gpu"}
)
