"""Runs a seeded sample of dpnp's own tests on the default SYCL device. Usage: dpnp_sample.py COUNT"""

import hashlib
import os
import sys
from pathlib import Path

import dpctl
import dpnp
import pytest


class Sample:
    """A plugin that keeps the tests whose names have the least hashes: the same on any machine."""

    def __init__(self, count: int) -> None:
        self.count = count

    @pytest.hookimpl(tryfirst=True)  # type: ignore[untyped-decorator]
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        chosen = set(
            sorted(items, key=lambda item: hashlib.sha256(item.nodeid.encode()).digest())[: self.count]
        )
        items[:] = [item for item in items if item in chosen]


def main() -> int:
    print("platform:", dpctl.select_default_device().sycl_platform.name, flush=True)
    os.chdir(Path(dpnp.__file__).parent)
    options = ["-v", "-rfE", "--tb=short", "--capture=no", "--assert=plain", "-p", "no:cacheprovider"]
    return int(pytest.main([*options, "tests"], plugins=[Sample(int(sys.argv[1]))]))


if __name__ == "__main__":
    sys.exit(main())
