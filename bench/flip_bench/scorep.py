"""The Score-P on PATH: builds programs through it, and reads what it recorded."""

import hashlib
import re
import shutil
from pathlib import Path

from .recipes import CLANG, GCC, Compilers, Recipe
from .tools import BenchError, Command, call

RESULTS = "results"
# By default it also wraps malloc, which no filter can undo.
WRAPPER = ["scorep", "--nomemory"]


def is_installed() -> bool:
    return shutil.which("scorep") is not None


def compilers() -> Compilers:
    """Those of the family that this installation was made for."""
    return CLANG if "clang" in call("scorep-config", "--cxx") else GCC


def with_hooks(recipe: Recipe) -> Path:
    program = recipe.build("scorep", compilers(), WRAPPER)
    if compilers() == CLANG:
        call("objcopy", "--strip-debug", program)  # As flip select advises.
    return program


def with_compile_time_filter(recipe: Recipe, filter_file: Path) -> Path:
    digest = hashlib.sha256(filter_file.read_bytes()).hexdigest()[:12]
    return recipe.build(f"scorep-{digest}", compilers(), [*WRAPPER, f"--instrument-filter={filter_file}"])


def under_scorep(program: Path, filter_file: Path | None = None) -> Command:
    """A command that leaves its results in its working directory."""
    settings = {"EXPERIMENT_DIRECTORY": RESULTS, "FILTERING_FILE": filter_file or "", "TOTAL_MEMORY": "256M"}
    return ["env", *(f"SCOREP_{name}={value}" for name, value in settings.items()), program]


def recorded_visits(folder: Path) -> int:
    table = call("scorep-score", folder / RESULTS / "profile.cubex")
    rows = re.findall(r"(?m)^\s+(ALL|SCOREP)\s+[\d,]+\s+([\d,]+)", table)
    visits = {group: int(count.replace(",", "")) for group, count in rows}
    if "ALL" not in visits:
        raise BenchError(f"scorep-score printed no total:\n{table}")
    return visits["ALL"] - visits.get("SCOREP", 0)


def generate_filter(folder: Path) -> Path:
    """What `scorep-score -g` makes of an unfiltered run."""
    call("scorep-score", "-g", folder / RESULTS / "profile.cubex", cwd=folder)
    return folder / "initial_scorep.filter"
