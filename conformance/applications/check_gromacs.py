"""GROMACS finds the forces and energies of a box of water on the device, and again on the CPU."""

import math
import re
from functools import partial

from model import Application, Check, Form, Inapplicable, Run, find, require

TOPOLOGY = """\
#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
Water
[ molecules ]
"""
SETTINGS = """\
nsteps = 10
dt = 0.002
continuation = yes
coulombtype = PME
nstcalcenergy = 1
nstenergy = 1
nstfout = 10
"""
TERMS = ("LJ (SR)", "Coulomb (SR)", "Coul. recip.", "Kinetic En.")
#: Its kernels exchange values among 32 or 64 work-items without a barrier, and require such sub-groups.
TOO_NARROW = re.compile(r"sub-groups of \d+ are required, and the device's have \d+ work-items")


def simulate(run: Run, name: str, nonbonded: str, mesh: str) -> tuple[list[float], list[float]]:
    """The energies of every step, and the forces of the first and last."""
    gmx = run.installation.programs / "gmx"
    options = ["-nb", nonbonded, "-pme", mesh, "-notunepme", "-ntmpi", "1", "-ntomp", "2"]
    output = run(gmx, "mdrun", "-s", "water.tpr", "-deffnm", name, *options, allow=(0, 1))
    if refusal := TOO_NARROW.search(output):
        raise Inapplicable(refusal[0])
    find(r"^(Performance):", output)
    dump = run(gmx, "dump", "-e", f"{name}.edr")
    terms = "|".join(map(re.escape, TERMS))
    energies = re.findall(rf"^ *(?:{terms}) +(\S+)", dump, re.MULTILINE)
    vectors = re.findall(r" f\[ *\d+\]=\{(.*)\}", run(gmx, "dump", "-f", f"{name}.trr"))
    return list(map(float, energies)), [float(part) for vector in vectors for part in vector.split(",")]


def compare(mesh: str, run: Run) -> str:
    gmx = run.installation.programs / "gmx"
    (run.directory / "water.top").write_text(TOPOLOGY)
    (run.directory / "water.mdp").write_text(SETTINGS)
    run(gmx, "solvate", "-cs", "-box", "2.5", "-o", "water.gro", "-p", "water.top")
    run(gmx, "grompp", "-f", "water.mdp", "-c", "water.gro", "-p", "water.top", "-o", "water.tpr")
    energies, forces = simulate(run, "device", "gpu", mesh)
    right_energies, right_forces = simulate(run, "cpu", "cpu", "cpu")
    require(right_energies and right_forces, "the CPU's run has no results")
    energy_errors = [abs(ours / right - 1) for ours, right in zip(energies, right_energies, strict=True)]
    force_error = math.dist(forces, right_forces) / math.hypot(*right_forces)
    summary = f"relative error of energies {max(energy_errors):.1e}, of forces {force_error:.1e}"
    require(all(error < 1e-3 for error in [*energy_errors, force_error]), summary)
    return summary


def checks(form: Form) -> list[Check]:
    both = [Check("pairs", partial(compare, "cpu")), Check("pairs-and-mesh", partial(compare, "gpu"))]
    return {Form.QUICK: both[1:], Form.FULL: both, Form.SPEED: []}[form]


APPLICATION = Application(
    "gromacs",
    checks,
    conda="gromacs=2026.3=nompi_h26635d9_100",
    # It accepts only four vendors' GPUs. Its kernels' demand for a sub-group size is the real condition.
    settings={"CLINKER_DEVICE_TYPE": "gpu", "GMX_GPU_DISABLE_COMPATIBILITY_CHECK": "1"},
)
