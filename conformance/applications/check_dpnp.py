"""Intel's dpnp, a NumPy on SYCL, under a seeded sample of its own tests."""

import re
from functools import partial

from model import PROBES, Application, Check, Form, Run, find, pytest_verdict, require

#: dpnp's radix sort takes sub-groups to have 16 work-items or more, and otherwise asks for 2⁶³ of them.
OWN_FAULT = re.compile(r"sort.* - RuntimeError: The kernel was compiled with -fsycl-id-queries-range")


def sample(count: int, run: Run) -> str:
    output = run(run.installation.python, PROBES / "dpnp_sample.py", str(count), allow=(0, 1))
    platform = find(r"^platform: (.*)", output)
    require(platform == run.platform, f"dpnp chose the platform {platform}")
    summary = find(r"^=+ (\d+ \w+.*?)(?:, \d+ warnings?)? in [\d.]+s", output)
    failures = re.findall(r"^(?:FAILED|ERROR) (tests/.*)", output, re.MULTILINE)
    return pytest_verdict(summary, failures, OWN_FAULT, "its radix sort needs sub-groups of 16")


def checks(form: Form) -> list[Check]:
    counts = {Form.QUICK: [50], Form.FULL: [1100], Form.SPEED: []}[form]
    return [Check("sample", partial(sample, count)) for count in counts]


APPLICATION = Application(
    "dpnp",
    checks,
    wheels=("dpnp==0.20.0", "pytest"),
    # pytest cuts its lines about failures to the terminal's width.
    settings={"COLUMNS": "400"},
)
