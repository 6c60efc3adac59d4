"""What each real program is given to do. The same length gives the same work on every machine."""

import random
import re
from abc import ABC, abstractmethod
from pathlib import Path

from .places import BENCH
from .recipes import RECIPES, Recipe
from .tools import BenchError


class Workload(ABC):
    def __init__(self, name: str, recipe: Recipe, units_per_second: int) -> None:
        self.name = name
        self.recipe = recipe
        self._units_per_second = units_per_second

    def prepare(self, folder: Path, seconds: float) -> list[str]:
        """Writes the input into the folder that the program will run in, and returns its arguments."""
        return self._prepare(folder, max(1, round(seconds * self._units_per_second)))

    def environment(self) -> list[str]:
        """The variables that the program needs, as NAME=VALUE."""
        return []

    @abstractmethod
    def _prepare(self, folder: Path, units: int) -> list[str]: ...

    @abstractmethod
    def result(self, folder: Path, stdout: str) -> str:
        """What the program computed, without anything that depends on the time."""


class LuaMix(Workload):
    def _prepare(self, folder: Path, units: int) -> list[str]:
        return [str(BENCH / "workloads/mix.lua"), str(units)]

    def result(self, folder: Path, stdout: str) -> str:
        return stdout


class VoroCells(Workload):
    def _prepare(self, folder: Path, units: int) -> list[str]:
        uniform = random.Random(1).random
        lines = (f"{cell} {uniform():.6f} {uniform():.6f} {uniform():.6f}\n" for cell in range(units))
        (folder / "points").write_text("".join(lines))
        # The volume, area and number of faces of each cell in a periodic unit box.
        return ["-p", "-c", "%i %v %F %s", *["0", "1"] * 3, "points"]

    def result(self, folder: Path, stdout: str) -> str:
        return (folder / "points.vol").read_text()


class LammpsInput(Workload):
    """One of LAMMPS's own benchmarks, with another number of steps and all digits printed."""

    def _prepare(self, folder: Path, units: int) -> list[str]:
        inputs = self.recipe.source() / "bench"
        ending = f"thermo 10\nthermo_modify format float %.17g\nrun {units}"
        script = re.sub(r"(?m)^run\s+\d+", ending, (inputs / f"in.{self.name}").read_text())
        (folder / "input").write_text(script)
        for data in inputs.glob(f"data.{self.name}"):
            (folder / data.name).symlink_to(data)
        return ["-in", "input", "-log", "none"]

    def result(self, folder: Path, stdout: str) -> str:
        thermo = re.search(r"(?ms)^ *Step .*?(?=^Loop time)", stdout)
        if not thermo:
            raise BenchError(f"LAMMPS printed no thermodynamic output:\n{stdout}")
        return thermo[0]


# The rates make a second about a second on one core of an AMD Zen 3.
WORKLOADS = {
    workload.name: workload
    for workload in (
        LuaMix("lua", RECIPES["lua"], units_per_second=60),
        VoroCells("voro", RECIPES["voro"], units_per_second=40_000),
        LammpsInput("lj", RECIPES["lammps"], units_per_second=45),
        LammpsInput("chain", RECIPES["lammps"], units_per_second=80),
    )
}
