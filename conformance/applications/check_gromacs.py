"""GROMACS finds the forces and energies of a box of water on the device, and again on the CPU."""

import math
import re
from functools import partial
from typing import IO

from model import Application, Check, Failure, Form, Inapplicable, Run, find, require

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
#: The message of a fatal error, an exception or an assertion, without the lines that say where it arose.
FATAL = re.compile(r"^-+\nProgram: .*?\n\n(.*?)\nFor more information", re.MULTILINE | re.DOTALL)


def gmx(run: Run, *arguments: str, stdout: IO[bytes] | None = None) -> str:
    try:
        return run(run.installation.programs / "gmx", "-quiet", *arguments, stdout=stdout)
    except Failure:
        log = (run.directory / "log").read_text(errors="replace")
        if not (fatal := FATAL.search(log)):
            raise
        if refusal := TOO_NARROW.search(log):
            raise Inapplicable(refusal[0]) from None
        raise Failure(" ".join(fatal[1].split())[:300]) from None


def dump(run: Run, option: str, name: str) -> str:
    """The file as text. It stays out of the log, where progress messages would split its lines."""
    path = run.directory / f"{name}.txt"
    with path.open("wb") as file:
        gmx(run, "dump", option, name, stdout=file)
    return path.read_text()


def simulate(run: Run, name: str, nonbonded: str, mesh: str) -> tuple[list[float], list[float]]:
    """The energies of every step, and the forces of the first and last."""
    options = ["-nb", nonbonded, "-pme", mesh, "-notunepme", "-ntmpi", "1", "-ntomp", "2"]
    find(r"^(Performance):", gmx(run, "mdrun", "-s", "water.tpr", "-deffnm", name, *options))
    terms = "|".join(map(re.escape, TERMS))
    energies = re.findall(rf"^ *(?:{terms}) +(\S+)", dump(run, "-e", f"{name}.edr"), re.MULTILINE)
    vectors = re.findall(r" f\[ *\d+\]=\{(.*)\}", dump(run, "-f", f"{name}.trr"))
    return list(map(float, energies)), [float(part) for vector in vectors for part in vector.split(",")]


def compare(mesh: str, run: Run) -> str:
    (run.directory / "water.top").write_text(TOPOLOGY)
    (run.directory / "water.mdp").write_text(SETTINGS)
    gmx(run, "solvate", "-cs", "-box", "2.5", "-o", "water.gro", "-p", "water.top")
    gmx(run, "grompp", "-f", "water.mdp", "-c", "water.gro", "-p", "water.top", "-o", "water.tpr")
    energies, forces = simulate(run, "device", "gpu", mesh)
    right_energies, right_forces = simulate(run, "cpu", "cpu", "cpu")
    require(right_energies and right_forces, "the CPU's run has no results")
    counts = f"{len(energies)} energies and {len(forces)} force components"
    right_counts = f"{len(right_energies)} energies and {len(right_forces)} force components"
    require(counts == right_counts, f"{counts}, but the CPU's run has {right_counts}")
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
