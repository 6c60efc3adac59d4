"""Fixtures of the end-to-end suite.

FLIP_BUILD_DIR names the build under test, FLIP_TEST_CLANG the compiler and FLIP_TEST_LINKER the linker.
"""

import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "checks")

import harness  # noqa: E402


def pytest_sessionstart() -> None:
    if not harness.FLIP.exists():
        raise pytest.UsageError(f"{harness.FLIP} is missing; run scripts/build or set FLIP_BUILD_DIR")


@pytest.fixture(scope="session")
def build(tmp_path_factory: pytest.TempPathFactory) -> harness.Builder:
    base = tmp_path_factory.getbasetemp()
    # Each xdist worker has a directory of its own inside the session's.
    session = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    return harness.Builder(session / "built")


@pytest.fixture
def profile(tmp_path: Path) -> Path:
    """A path for a profile, in an empty directory."""
    return tmp_path / "test.flip"
