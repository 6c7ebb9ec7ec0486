"""Installs real applications, and checks their answers on an OpenCL library."""

import argparse
import fnmatch
import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import check_clblast
import check_darktable
import check_dpnp
import check_ffmpeg
import check_fluidx3d
import check_gromacs
import check_hashcat
import check_luxcore
import check_opencv
import check_openmm
import check_pyopencl
import install
from model import Application, Check, Failure, Form, Inapplicable, Installation, OwnFailure, Run

APPLICATIONS = {
    module.APPLICATION.name: module.APPLICATION
    for module in (
        check_pyopencl,
        check_clblast,
        check_hashcat,
        check_darktable,
        check_ffmpeg,
        check_opencv,
        check_openmm,
        check_dpnp,
        check_luxcore,
        check_fluidx3d,
        check_gromacs,
    )
}
#: The variables left out would add other libraries, and the user's settings and caches.
INHERITED = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("OCL_ICD_", "XDG_", "CLINKER_CACHE_DIR"))
}
TARGET = Path(os.environ.get("CARGO_TARGET_DIR") or Path(__file__).resolve().parents[2] / "target")


@dataclass(frozen=True)
class Library:
    label: str
    #: The variables that make a program load it.
    selection: dict[str, str]

    @property
    def is_clinker(self) -> bool:
        return self.label == "clinker"


def clinker(path: Path, out: Path) -> Library:
    """A copy of Clinker, as the drop-in and, for programs that bring their own loader, as the only ICD."""
    directory = out / "library"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    copy = shutil.copy(path, directory / "libOpenCL.so")
    (directory / "libOpenCL.so.1").symlink_to("libOpenCL.so")
    search = os.pathsep.join(filter(None, [str(directory), os.environ.get("LD_LIBRARY_PATH")]))
    selection = {"LD_LIBRARY_PATH": search, "OCL_ICD_VENDORS": str(copy), "CLINKER_LOG": "debug"}
    return Library("clinker", selection)


def vendor(name: str) -> Library:
    """Another vendor's library, as the only ICD of the system's loader."""
    return Library("other", {"OCL_ICD_VENDORS": os.path.abspath(name) if "/" in name else name})


def first_device(library: Library) -> tuple[str, str]:
    """Its platform's name, and its own."""
    listing = subprocess.run(
        ["clinfo", "--list"], env=INHERITED | library.selection, capture_output=True, text=True, check=True
    )
    names = re.search(r"Platform #0: (.*)\n.*Device #0: (.*)", listing.stdout)
    if not names:
        sys.exit(f"{library.selection['OCL_ICD_VENDORS']} offers no device")
    return names[1], names[2]


def perform(check: Check, run: Run, library: Library) -> tuple[bool, str]:
    """Whether the check is satisfied, and its line of the report."""
    start = time.monotonic()
    try:
        try:
            result, detail = "pass", check.action(run)
        except OwnFailure as failure:
            result, detail = "known", str(failure)
        if library.is_clinker and check.launches_kernels and not run.kernels:
            raise Failure("no kernel ran through Clinker")
    except Inapplicable as reason:
        result, detail = "skip", str(reason)
    except (Failure, OSError) as failure:
        result, detail = "FAIL", f"{failure} (see {run.directory / 'log'})"
    kernels = f"{len(run.kernels):3} kernels  " if library.is_clinker else ""
    return (
        result != "FAIL",
        f"  {result:5} {check.name:22} {time.monotonic() - start:6.1f} s  {kernels}{detail}",
    )


def examine(
    application: Application,
    installation: Installation,
    checks: list[Check],
    library: Library,
    options: argparse.Namespace,
) -> bool:
    """Runs the checks with a new home directory, so that they find no settings and no cached kernels."""
    version = install.version(application, installation)
    platform, device = first_device(library)
    print(f"{application.name} {version} on {platform}, {device}", flush=True)
    root = options.out / library.label / application.name
    shutil.rmtree(root, ignore_errors=True)
    home = root / "home"
    (home / ".cache").mkdir(parents=True)
    base = INHERITED | {"HOME": str(home), "XDG_RUNTIME_DIR": str(home), **application.settings}
    reference = base | vendor(options.reference).selection if options.reference else None

    def work(check: Check) -> tuple[bool, str]:
        directory = root / check.name
        directory.mkdir()
        run = Run(installation, platform, directory, base | library.selection, reference, options.timeout)
        return perform(check, run, library)

    start, failures = time.monotonic(), 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for satisfied, line in pool.map(work, checks):
            failures += not satisfied
            print(line, flush=True)
    print(f"  {failures} of {len(checks)} failed, in {time.monotonic() - start:.1f} s", flush=True)
    return failures == 0


def parser() -> argparse.ArgumentParser:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    tools = os.environ.get("CLINKER_TOOLS_DIR") or cache / "clinker-tools"
    parser = argparse.ArgumentParser(prog="python3 conformance/applications", description=__doc__)
    add = parser.add_argument
    add(
        "names",
        nargs="+",
        metavar="NAME[/CHECK]",
        help=f"{', '.join(APPLICATIONS)}; CHECK may have wildcards",
    )
    add("--library", type=Path, default=TARGET / "release/libOpenCL.so", help="Clinker's library")
    add("--against", metavar="ICD", help="run the same checks on this library too, to compare times")
    add(
        "--reference",
        metavar="ICD",
        default=os.environ.get("CLINKER_REFERENCE_LIBRARY"),
        help="the library whose pictures FFmpeg's must match",
    )
    add("--quick", dest="form", action="store_const", const=Form.QUICK, help="only a few of the checks")
    add("--speed", dest="form", action="store_const", const=Form.SPEED, help="hashcat's and OpenMM's speed")
    add("--jobs", type=int, default=1, help="checks at once")
    add("--timeout", type=float, default=1800, metavar="SECONDS", help="the limit for one program")
    add("--no-install", action="store_true", help="use what this Python and the PATH already have")
    add("--tools", type=Path, default=tools, help="where Python packages are installed")
    add("--out", type=Path, default=TARGET / "conformance/applications", help="where logs go")
    parser.set_defaults(form=Form.FULL)
    return parser


def select(names: list[str], form: Form) -> dict[str, list[Check]]:
    selected: dict[str, list[Check]] = {}
    for text in names:
        name, _, pattern = text.partition("/")
        if name not in APPLICATIONS:
            raise ValueError(f"{name!r} is not one of {', '.join(APPLICATIONS)}")
        checks = APPLICATIONS[name].checks(form)
        matches = [check for check in checks if fnmatch.fnmatchcase(check.name, pattern or "*")]
        if not matches:
            listed = ", ".join(check.name for check in checks) or "none"
            raise ValueError(f"{text!r} selects nothing; its {form.value} checks are: {listed}")
        earlier = selected.setdefault(name, [])
        earlier += [check for check in matches if all(check.name != other.name for other in earlier)]
    return selected


def main() -> int:
    options = parser().parse_args()
    options.out, options.tools = options.out.resolve(), options.tools.resolve()
    satisfied = True
    try:
        selected = select(options.names, options.form)
        ours = clinker(options.library, options.out)
        for name, checks in selected.items():
            application = APPLICATIONS[name]
            provide = install.locate if options.no_install else install.install
            installation = provide(application, options.tools)
            satisfied &= examine(application, installation, checks, ours, options)
            if options.against:
                examine(application, installation, checks, vendor(options.against), options)
    except (ValueError, OSError, subprocess.CalledProcessError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0 if satisfied else 1


if __name__ == "__main__":
    sys.exit(main())
