"""FluidX3D lets a shear wave decay, whose exact course is known. It is built by hand, with our set-up."""

from model import Application, Check, Form, Run, find, require


def decay(run: Run) -> str:
    error = float(find(r"result: (\S+)", run("FluidX3D")))
    summary = f"largest error {error:.1e} of the amplitude"
    require(error < 0.01, summary)
    return summary


def checks(form: Form) -> list[Check]:
    return [] if form is Form.SPEED else [Check("shear-wave", decay)]


APPLICATION = Application("fluidx3d", checks)
