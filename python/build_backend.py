"""Lets `pip wheel .` and `pip install .` build FLIP with CMake.

The wheel holds a whole installation. The package goes to site-packages, and all else under the environment's
prefix, so `flip` is the native program and finds its libraries as it does anywhere.
"""

from __future__ import annotations

import email
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
NAME = "flip_profiler"


def _run(*command: str | Path) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "DESTDIR"}
    subprocess.run(command, check=True, env=environment)


def _build(folder: Path) -> None:
    options = shlex.split(os.environ.get("CMAKE_ARGS", ""))
    python = [f"-DPython3_EXECUTABLE={sys.executable}", "-DFLIP_REQUIRE_PYTHON=ON"]
    _run("cmake", "-S", SOURCE, "-B", folder, "--log-level=WARNING", *python, *options)
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    _run("cmake", "--build", folder, "--parallel", jobs)


def _lay_out(build: Path, root: Path) -> None:
    module = build / "python" / "flip" / f"_native{sysconfig.get_config_var('EXT_SUFFIX')}"
    if not module.exists():
        sys.exit(f"{module} is missing; build with pybind11 and -DPython3_EXECUTABLE={sys.executable}")
    metadata = (build / "python" / "METADATA").read_text()
    stem = f"{NAME}-{email.message_from_string(metadata)['Version']}"

    prefix = root / f"{stem}.data" / "data"
    _run("cmake", "--install", build, "--prefix", prefix)
    # A wheel cannot hold links, and copies would be large.
    for link in prefix.glob("bin/flip-*"):
        link.unlink()
        link.write_text(f'#!/bin/sh\nexec "${{0%/*}}/flip" cc {link.name.removeprefix("flip-")} "$@"\n')
        link.chmod(0o755)
    (package,) = prefix.glob("lib/python*/site-packages/flip")
    package.rename(root / "flip")
    shutil.rmtree(package.parents[1])

    information = root / f"{stem}.dist-info"
    information.mkdir()
    (information / "METADATA").write_text(metadata)
    shutil.copy(SOURCE / "LICENSE", information)
    python = "cp" + sysconfig.get_config_var("py_version_nodot")
    tag = f"{python}-{python}{sys.abiflags}-{sysconfig.get_platform().replace('-', '_')}"
    fields = f"Wheel-Version: 1.0\nGenerator: {NAME}\nRoot-Is-Purelib: false\nTag: {tag}\n"
    (information / "WHEEL").write_text(fields)


def build_wheel(
    wheel_directory: str, config_settings: dict[str, str] | None = None, metadata_directory: str | None = None
) -> str:
    """The setting `build-dir` names a finished build to pack, instead of making one."""
    with tempfile.TemporaryDirectory() as temporary:
        if finished := (config_settings or {}).get("build-dir"):
            _lay_out(SOURCE / finished, Path(temporary, "root"))
        else:
            # Beside the sources, like any other build, so that a compiler cache can serve it.
            with tempfile.TemporaryDirectory(prefix="build-", dir=SOURCE) as build:
                _build(Path(build))
                _lay_out(Path(build), Path(temporary, "root"))
        _run(sys.executable, "-m", "wheel", "pack", "--dest-dir", temporary, Path(temporary, "root"))
        (wheel,) = Path(temporary).glob("*.whl")
        shutil.copy(wheel, wheel_directory)
        return wheel.name


def build_sdist(sdist_directory: str, config_settings: dict[str, str] | None = None) -> str:
    """Packs the files that git tracks."""
    project = re.search(
        r'project\(flip VERSION (\S+)\s+DESCRIPTION "(.*)"', (SOURCE / "CMakeLists.txt").read_text()
    )
    assert project is not None
    metadata = (SOURCE / "python" / "METADATA.in").read_text()
    metadata = metadata.replace("@PROJECT_VERSION@", project[1]).replace("@PROJECT_DESCRIPTION@", project[2])
    stem = f"{NAME}-{project[1]}"
    files = subprocess.check_output(["git", "ls-files", "-z"], cwd=SOURCE, text=True).split("\0")[:-1]
    with (
        tarfile.open(Path(sdist_directory, f"{stem}.tar.gz"), "w:gz") as archive,
        tempfile.TemporaryDirectory() as temporary,
    ):
        Path(temporary, "PKG-INFO").write_text(metadata)
        archive.add(Path(temporary, "PKG-INFO"), f"{stem}/PKG-INFO")
        for file in files:
            archive.add(SOURCE / file, f"{stem}/{file}")
    return f"{stem}.tar.gz"
