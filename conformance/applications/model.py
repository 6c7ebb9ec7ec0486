"""What an application and its checks are, and how a check runs its programs."""

import enum
import os
import re
import shlex
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

PROBES = Path(__file__).resolve().parent / "probes"
LAUNCH = re.compile(r"clinker.*launching kernel (\S+)")
COLOUR = re.compile(r"\x1b\[[0-9;]*m")

Argument = str | Path


class Form(enum.Enum):
    QUICK = "quick"
    FULL = "full"
    SPEED = "speed"


class Failure(Exception):
    """The check did not pass."""


class OwnFailure(Exception):
    """Only a test that is itself at fault did not pass."""


class Inapplicable(Exception):
    """The application needs something that the device does not claim."""


@dataclass(frozen=True)
class Installation:
    python: Path
    #: The unpacked source distribution, for an application that has one.
    source: Path
    #: Where its programs are, if not on the PATH.
    programs: Path = Path()


@dataclass
class Run:
    """One check's surroundings. Its programs run in `directory`, and their output goes to `log` there."""

    installation: Installation
    platform: str
    directory: Path
    environment: Mapping[str, str]
    #: The environment that selects the reference library, if there is one.
    reference: Mapping[str, str] | None
    timeout: float
    #: The kernels that Clinker says it launched.
    kernels: set[str] = field(default_factory=set)

    def __call__(
        self,
        *command: Argument,
        environment: Mapping[str, str] | None = None,
        allow: tuple[int, ...] = (0,),
        stdout: IO[bytes] | None = None,
    ) -> str:
        """Runs a program and returns its output. An exit status that is not in `allow` is a failure."""
        log = self.directory / "log"
        with log.open("ab", buffering=0) as file:
            file.write(os.fsencode(f"$ {shlex.join(map(str, command))}\n"))
            start = file.tell()
            try:
                # It stays in this process group, so that Ctrl-C reaches it.
                status = subprocess.call(
                    command,
                    cwd=self.directory,
                    env=environment or self.environment,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout or file,
                    stderr=file,
                    timeout=self.timeout,
                )
            except subprocess.TimeoutExpired:
                status = None
        output = COLOUR.sub("", log.read_bytes()[start:].decode(errors="replace"))
        self.kernels.update(LAUNCH.findall(output))
        if status is None:
            raise Failure(f"no end after {self.timeout:g} s")
        if status not in allow:
            last = next((line for line in reversed(output.splitlines()) if line.strip()), "")
            raise Failure(f"exit status {status}: {last.strip()[:200]}")
        return output

    def probe(self, script: str, *arguments: str, under: tuple[str, ...] = ()) -> str:
        """Runs one of `probes` with the application's Python, and returns its result line."""
        return find(r"^result: (.*)", self(*under, self.installation.python, PROBES / script, *arguments))


@dataclass(frozen=True)
class Check:
    name: str
    #: Returns what it found, in a few words, or raises `Failure`.
    action: Callable[[Run], str]
    launches_kernels: bool = True


@dataclass(frozen=True)
class Application:
    name: str
    checks: Callable[[Form], list[Check]]
    #: The package whose version is reported: the first of `wheels`, or else one of these two.
    debian: str = ""
    #: From conda-forge, as `NAME=VERSION=BUILD`.
    conda: str = ""
    wheels: tuple[str, ...] = ()
    needs_source: bool = False
    #: Settings without which it would not use the device.
    settings: Mapping[str, str] = field(default_factory=dict)


def find(pattern: str, output: str) -> str:
    """The pattern's first group, which the output must have."""
    match = re.search(pattern, output, re.MULTILINE)
    if not match:
        raise Failure(f"the output has nothing like {pattern!r}")
    return match[1]


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Failure(otherwise)


def pytest_verdict(summary: str, failures: list[str], own_fault: re.Pattern[str], cause: str) -> str:
    """The summary of a run in which tests passed. Failures that match `own_fault` are put down to `cause`."""
    require("passed" in summary, summary)
    if others := [failure for failure in failures if not own_fault.search(failure)]:
        raise Failure(f"{summary}; first {others[0].partition('::')[2][:200]}")
    if failures:
        raise OwnFailure(f"{summary}; {cause}")
    return summary
