"""PyOpenCL's wheel, under the tests of its source distribution."""

import re
from functools import partial

from model import Application, Check, Form, Run, find, pytest_verdict

VERSION = "2026.1.5"
FILES = ["algorithm", "array", "wrapper", "clmath", "clrandom", "enqueue_copy", "arrays_in_structs"]
QUICK = {
    "wrapper": "test_image_2d or test_mempool or test_vector_args or test_coarse_grain_svm",
    "array": "test_basic_complex or test_vector_fill",
    "algorithm": "test_elwise_kernel or test_copy_if",
}
#: This test reads an attribute that PyOpenCL's own class does not have.
OWN_FAULT = re.compile(r"::test_get_info\b.* - AttributeError: .*Image.*'image'")


def tests(file: str, selection: str, run: Run) -> str:
    path = run.installation.source / f"pyopencl-{VERSION}/test/test_{file}.py"
    options = ["-q", "-rfE", "--tb=short", "--capture=no", "-p", "no:cacheprovider", "-k", selection]
    environment = {**run.environment, "PYOPENCL_TEST": run.platform, "PYOPENCL_CTX": run.platform}
    output = run(
        run.installation.python, "-m", "pytest", *options, path, environment=environment, allow=(0, 1)
    )
    summary = find(r"^(\d+ \w+.*?)(?:, \d+ deselected)?(?:, \d+ warnings?)? in [\d.]+s", output)
    failures = re.findall(r"^(?:FAILED|ERROR) (.*)", output, re.MULTILINE)
    return pytest_verdict(
        summary, failures, OWN_FAULT, "test_get_info reads an attribute that PyOpenCL lacks"
    )


def checks(form: Form) -> list[Check]:
    selections = {Form.QUICK: QUICK, Form.FULL: dict.fromkeys(FILES, ""), Form.SPEED: {}}[form]
    # The copy tests use the API's copies alone.
    return [
        Check(file, partial(tests, file, selection), launches_kernels=file != "enqueue_copy")
        for file, selection in selections.items()
    ]


APPLICATION = Application(
    "pyopencl",
    checks,
    wheels=(f"pyopencl=={VERSION}", "pytest", "mako"),
    needs_source=True,
    # pytest cuts its lines about failures to the terminal's width.
    settings={"COLUMNS": "400"},
)
