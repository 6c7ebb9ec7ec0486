"""Installs an application from Debian, PyPI or conda-forge, and reads its version."""

import subprocess
import sys
import tarfile
from pathlib import Path

from model import Application, Installation

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"


def locate(application: Application, tools: Path) -> Installation:
    """The application as it is: in this Python, or on the PATH."""
    return Installation(Path(sys.executable), tools / f"{application.name}-source")


def install(application: Application, tools: Path) -> Installation:
    installation = locate(application, tools)
    if application.debian:
        subprocess.run([SCRIPTS / "install-packages", application.name], check=True)
    home = tools / application.name
    if application.conda:
        subprocess.run([SCRIPTS / "install-conda", home, application.conda], check=True)
        return Installation(installation.python, installation.source, home / "bin")
    if not application.wheels:
        return installation
    subprocess.run([SCRIPTS / "install-wheels", home, *application.wheels], check=True)
    installation = Installation(home / "bin/python", installation.source)
    if application.needs_source and not source_directory(application, installation).exists():
        download_source(application, installation)
    return installation


def source_directory(application: Application, installation: Installation) -> Path:
    return installation.source / application.wheels[0].replace("==", "-")


def download_source(application: Application, installation: Installation) -> None:
    options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--no-binary", application.name]
    options += ["--dest", str(installation.source), application.wheels[0]]
    subprocess.run([installation.python, "-m", "pip", "download", *options], check=True)
    with tarfile.open(f"{source_directory(application, installation)}.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Debian 12's Python has none.
        archive.extractall(installation.source)


def version(application: Application, installation: Installation) -> str:
    if application.conda:
        return application.conda.split("=")[1] if installation.programs.name else "(version unknown)"
    if application.wheels:
        script = "import importlib.metadata, sys; print(importlib.metadata.version(sys.argv[1]))"
        command = [str(installation.python), "-c", script, application.wheels[0].partition("==")[0]]
    else:
        command = ["dpkg-query", "--show", "--showformat=${Version}", application.debian]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or "(version unknown)"
