"""The checks fail when they should. Small scripts stand in for the applications."""

import os
import sys
import tempfile
import unittest
from pathlib import Path

import check_clblast
import check_ffmpeg
import check_gromacs
from model import Failure, Inapplicable, Installation, Run

#: Writes a picture that is off by $ERROR, and logs as Clinker does unless $OTHER is set.
FFMPEG = """
import os, sys
if "OTHER" not in os.environ and os.environ.get("CLINKER_LOG") == "debug":
    print("clinker debug: launching kernel blur in groups of [1, 1, 1]")
with open(sys.argv[-1], "wb") as file:
    file.write(bytes([10, 20, 30 + int(os.environ.get("ERROR", 0))]))
"""
#: Ends `mdrun` with $FATAL, splits its dumps' lines with messages, and omits the frame of the file $SHORT.
GMX = r"""
import os, sys
if "mdrun" in sys.argv and "FATAL" in os.environ:
    sys.exit(f"---\nProgram: gmx\nFunction: f\n\n{os.environ['FATAL']}\n\nFor more information\n---")
if "mdrun" in sys.argv:
    print("Performance: 1")
if "dump" in sys.argv and sys.argv[-1] != os.environ.get("SHORT"):
    os.write(1, b"  LJ (SR)")
    os.write(2, b"\rReading energy frame 0\n")
    os.write(1, b"  5.0\n  f[    0]={1.0, 2.0,")
    os.write(2, b"\nGROMACS reminds you\n")
    os.write(1, b" 3.0}\n")
"""


class Checks(unittest.TestCase):
    def setUp(self) -> None:
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        installation = Installation(Path(sys.executable), directory, directory)
        environment = {**os.environ, "PATH": f"{directory}{os.pathsep}{os.environ['PATH']}"}
        self.check = Run(installation, "Clinker", directory, environment, None, timeout=120)

    def provide(self, name: str, script: str) -> None:
        path = self.check.directory / name
        path.write_text(f"#!/usr/bin/env python3\n{script}")
        path.chmod(0o755)

    def ffmpeg(self, **reference: str) -> str:
        self.provide("ffmpeg", FFMPEG)
        self.check.reference = {**self.check.environment, **reference}
        return check_ffmpeg.compare("graph", self.check)

    def clblast(self, **variants: tuple[int, int, int]) -> str:
        report = "".join(
            f"* Starting tests for the '{variant}' routine. Legend:\n"
            f"   {passed} test(s) passed\n   {skipped} test(s) skipped\n   {failed} test(s) failed\n"
            for variant, (passed, skipped, failed) in variants.items()
        )
        self.provide("clblast_test_xdot", f"print({report!r})")
        return check_clblast.routine("dot", self.check)

    def gromacs(self, **settings: str) -> str:
        self.provide("gmx", GMX)
        self.check.environment = {**self.check.environment, **settings}
        return check_gromacs.compare("cpu", self.check)

    def test_pictures_may_differ_by_one(self) -> None:
        self.assertEqual(self.ffmpeg(OTHER="1", ERROR="1"), "largest difference 1 of 255")
        with self.assertRaisesRegex(Failure, "largest difference 2"):
            self.ffmpeg(OTHER="1", ERROR="2")

    def test_clinker_is_not_its_own_reference(self) -> None:
        with self.assertRaisesRegex(Failure, "the reference is Clinker too"):
            self.ffmpeg()

    def test_each_precision_must_pass_some_cases_and_fail_none(self) -> None:
        self.assertEqual(self.clblast(SDOT=(3, 1, 0), DDOT=(4, 0, 0)), "7 passed in SDOT DDOT")
        with self.assertRaisesRegex(Failure, "every case was skipped in DDOT"):
            self.clblast(SDOT=(4, 0, 0), DDOT=(0, 4, 0))
        with self.assertRaisesRegex(Failure, "failed in DDOT"):
            self.clblast(SDOT=(4, 0, 0), DDOT=(3, 0, 1))

    def test_messages_do_not_split_a_dump(self) -> None:
        self.provide("gmx", GMX)
        self.assertEqual(check_gromacs.simulate(self.check, "cpu", "cpu", "cpu"), ([5], [1, 2, 3]))

    def test_missing_results_are_a_failure(self) -> None:
        with self.assertRaisesRegex(Failure, "^0 energies .* has 1 energies"):
            self.gromacs(SHORT="device.edr")
        with self.assertRaisesRegex(Failure, "0 force components, but .* 3 force components"):
            self.gromacs(SHORT="device.trr")

    def test_a_fatal_error_is_reported(self) -> None:
        with self.assertRaisesRegex(Failure, "^Fatal error: No GPU is detected.$"):
            self.gromacs(FATAL="Fatal error:\nNo GPU is\ndetected.")

    def test_narrow_sub_groups_are_no_failure(self) -> None:
        with self.assertRaises(Inapplicable):
            self.gromacs(FATAL="sub-groups of 32 are required, and the device's have 8 work-items")

    def test_an_interrupt_would_reach_the_program(self) -> None:
        output = self.check(sys.executable, "-c", "import os; print(os.getpgrp())")
        self.assertEqual(int(output), os.getpgrp())

    def test_a_program_that_hangs_is_ended(self) -> None:
        self.check.timeout = 0.1
        with self.assertRaisesRegex(Failure, "no end after 0.1 s"):
            self.check("sleep", "600")

    def test_launches_before_a_hang_are_counted(self) -> None:
        self.check.timeout = 1
        with self.assertRaisesRegex(Failure, "no end"):
            self.check("sh", "-c", "echo clinker debug: launching kernel blur; exec sleep 600")
        self.assertEqual(self.check.kernels, {"blur"})
