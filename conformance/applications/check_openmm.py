"""OpenMM's OpenCL platform, against its Reference platform."""

from functools import partial

from model import Application, Check, Form, Run


def simulate(task: str, precision: str, run: Run) -> str:
    return run.probe("openmm_protein.py", task, precision)


def checks(form: Form) -> list[Check]:
    task = "speed" if form is Form.SPEED else "forces"
    precisions = ["single"] if form is Form.QUICK else ["single", "mixed", "double"]
    return [Check(precision, partial(simulate, task, precision)) for precision in precisions]


APPLICATION = Application("openmm", checks, wheels=("openmm==8.6.1",))
