"""Runs compilers, FLIP's commands and other tools whose time is not measured."""

import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from .places import BUILD, FLIP

Command = Sequence[str | Path]


class BenchError(Exception):
    """A failure that is printed without a traceback."""


def clean_environment() -> dict[str, str]:
    """The caller's own FLIP settings would change what is measured."""
    return {k: v for k, v in os.environ.items() if not k.startswith("FLIP_") and k != "LD_PRELOAD"}


def check_status(command: Command, status: int, output: str) -> None:
    if status != 0:
        last_lines = "\n".join(output.splitlines()[-30:])
        raise BenchError(f"status {status} from: {shlex.join(map(str, command))}\n{last_lines}")


def call(*command: str | Path, cwd: Path | None = None) -> str:
    """Returns the standard output."""
    done = subprocess.run(command, cwd=cwd, env=clean_environment(), capture_output=True, text=True)
    check_status(command, done.returncode, done.stdout + done.stderr)
    return done.stdout


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def flip() -> Path:
    if not FLIP.exists():
        raise BenchError(f"{FLIP} is missing; run scripts/build, or set FLIP_BUILD_DIR")
    return FLIP


def own_program(name: str) -> Path:
    """One of the programs of bench/CMakeLists.txt."""
    path = BUILD / "bench" / name
    if not path.exists():
        raise BenchError(
            f"{path} is missing; install libbenchmark-dev and run scripts/build -DFLIP_BUILD_BENCHMARKS=ON"
        )
    return path
