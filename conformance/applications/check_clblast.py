"""CLBlast's own tests. Each program tries one routine, in every precision, against a CPU's BLAS."""

import re
from functools import partial

from model import Application, Check, Form, OwnFailure, Run, require

LEVELS = {
    "3": "trsm gemm syr2k her2k syrk herk symm hemm trmm",
    "2": "gemv gbmv hemv hbmv hpmv symv sbmv spmv trmv tbmv tpmv trsv "
    "ger geru gerc her hpr her2 hpr2 syr spr syr2 spr2",
    "1": "swap scal copy axpy dot dotu dotc nrm2 asum amax",
}
QUICK = {"1": "axpy dot", "2": "ger"}
RESULTS = re.compile(
    r"Starting tests for the '(\w+)' routine\. Legend.*?"
    r"(\d+) test\(s\) passed\s+\d+ test\(s\) skipped\s+(\d+) test\(s\) failed",
    re.DOTALL,
)


def routine(name: str, run: Run) -> str:
    output = run(f"clblast_test_x{name}", allow=(0, 1))
    results = RESULTS.findall(output)
    require(len(results) == output.count("routine. Legend"), "the program ended early")
    # A case that CLBlast itself refuses, for want of local memory say, only counts as skipped.
    idle = [variant for variant, passes, failures in results if not int(passes) and not int(failures)]
    require(not idle, f"every case was skipped in {' '.join(idle)}")
    passed = [variant for variant, passes, failures in results if int(passes) and not int(failures)]
    failed = [variant for variant, _, failures in results if int(failures)]
    summary = f"{sum(int(passes) for _, passes, _ in results)} passed in {' '.join(dict.fromkeys(passed))}"
    if failed == ["iHAMAX"]:
        raise OwnFailure(f"{summary}; iHAMAX's reference rounds the index as if it were a float")
    require(passed and not failed, f"{summary}; failed in {' '.join(failed)}")
    return summary


def checks(form: Form) -> list[Check]:
    levels = {Form.QUICK: QUICK, Form.FULL: LEVELS, Form.SPEED: {}}[form]
    return [
        Check(f"{level}-{name}", partial(routine, name))
        for level, names in levels.items()
        for name in names.split()
    ]


APPLICATION = Application("clblast", checks, debian="clblast-tests")
