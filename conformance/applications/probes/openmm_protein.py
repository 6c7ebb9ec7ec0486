"""Simulates the small protein that comes with OpenMM: `forces PRECISION` or `speed PRECISION`."""

import sys
import time
from pathlib import Path
from typing import Any

import numpy
import openmm
from openmm import app

#: Root-mean-square error over root-mean-square force.
TOLERANCES = {"single": 1e-4, "mixed": 1e-4, "double": 5e-6}
STEP_PICOSECONDS = 0.002


def protein(with_water: bool) -> tuple[Any, Any]:
    """Bonds, angles, torsions, constraints, and particle-mesh Ewald for the charges."""
    file = app.PDBFile(str(Path(app.__file__).parent / "data/test.pdb"))
    model = app.Modeller(file.topology, file.positions)
    if not with_water:
        model.deleteWater()
    force_field = app.ForceField("amber14/protein.ff14SB.xml", "amber14/tip3p.xml")
    system = force_field.createSystem(model.topology, nonbondedMethod=app.PME, constraints=app.HBonds)
    # Left to themselves, the platforms choose different meshes.
    charges = next(force for force in system.getForces() if isinstance(force, openmm.NonbondedForce))
    charges.setPMEParameters(2.63, 40, 36, 32)
    return system, model.positions


def start(system: Any, positions: Any, platform: str, **properties: str) -> Any:
    integrator = openmm.VerletIntegrator(STEP_PICOSECONDS)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName(platform), properties)
    context.setPositions(positions)
    return context


def forces_and_path(context: Any) -> tuple[Any, Any]:
    forces = context.getState(getForces=True).getForces(asNumpy=True)
    context.getIntegrator().step(5)
    positions = context.getState(getPositions=True).getPositions(asNumpy=True)
    return forces.value_in_unit(forces.unit), positions.value_in_unit(positions.unit)


def compare(precision: str) -> None:
    model = protein(with_water=False)
    forces, positions = forces_and_path(start(*model, "OpenCL", Precision=precision))
    true_forces, true_positions = forces_and_path(start(*model, "Reference"))
    error = numpy.linalg.norm(forces - true_forces) / numpy.linalg.norm(true_forces)
    drift = numpy.abs(positions - true_positions).max()
    print(f"result: forces within {error:.1e}; positions after 5 steps within {drift:.1e} nm")
    sys.exit(not (error < TOLERANCES[precision] and drift < 1e-4))


def measure(precision: str) -> None:
    context = start(*protein(with_water=True), "OpenCL", Precision=precision)

    def advance(steps: int) -> float:
        context.getIntegrator().step(steps)
        energy = context.getState(getEnergy=True).getPotentialEnergy()
        return float(energy.value_in_unit(energy.unit))

    advance(100)
    began, steps = time.monotonic(), 0
    while (seconds := time.monotonic() - began) < 1:
        energy = advance(500)
        steps += 500
    print(f"result: {steps * STEP_PICOSECONDS / 1000 / seconds * 86400:.0f} ns/day; {energy:.0f} kJ/mol")
    sys.exit(not energy < 0)


if __name__ == "__main__":
    {"forces": compare, "speed": measure}[sys.argv[1]](sys.argv[2])
