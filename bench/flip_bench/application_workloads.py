"""What the programs that use MPI, OpenMP or Fortran are given to do."""

import itertools
import re
from pathlib import Path

from .application_recipes import OPEN_MPI, Calculix, Hpcc, Lapack, ParallelLammps
from .openfoam import CLANG_WITHOUT_DEBUG, Cavity, IcoFoam
from .recipes import CLANG, GCC, Compilers
from .tools import BenchError
from .workloads import LammpsInput, Workload


class LapackTests(Workload):
    def _prepare(self, folder: Path, units: int) -> list[str]:
        """A unit is one of the 31 families of routines."""
        settings, *families = re.split(
            r"(?m)^(?=D[A-Z])", (self.recipe.source() / "TESTING/dtest.in").read_text()
        )
        (folder / "stdin").write_text("".join([settings, *families[:units]]))
        return []

    def result(self, folder: Path, stdout: str) -> str:
        if "End of tests" not in stdout:
            raise BenchError(f"LAPACK's tests did not end:\n{stdout[-500:]}")
        return re.sub(r"Total time used.*", "", stdout)


class HpccSuite(Workload):
    def __init__(self, ranks: int) -> None:
        super().__init__("hpcc", Hpcc(), units_per_second=500_000)
        self._ranks = ranks

    def _prepare(self, folder: Path, units: int) -> list[str]:
        settings = (self.recipe.source() / "_hpccinf.txt").read_text()
        for name, value in {"Ns": round(units**0.5), "Ps": 1, "Qs": self._ranks}.items():
            settings = re.sub(rf"(?m)^\d+(?=\s+{name}$)", str(value), settings)
        (folder / "hpccinf.txt").write_text(settings)
        return []

    def result(self, folder: Path, stdout: str) -> str:
        output = (folder / "hpccoutf.txt").read_text()
        if "Success=1" not in output:
            raise BenchError(f"HPCC failed:\n{output[-500:]}")
        return "\n".join(re.findall(r"(?m)^\w*(?:Errors|ExeUpdates|residual|norm\w+|maxErr)=.*", output))

    def environment(self) -> list[str]:
        # Started without mpirun, Open MPI would start a daemon.
        return ["OMPI_MCA_ess_singleton_isolated=1"]


class CalculixBeam(Workload):
    """A clamped beam of brick elements that bends far under a load at its free end."""

    _SIDE = 4

    def _prepare(self, folder: Path, units: int) -> list[str]:
        side = range(self._SIDE + 1)
        nodes = {at: number for number, at in enumerate(itertools.product(range(units + 1), side, side), 1)}
        lines = ["*NODE, NSET=ALL", *(f"{n}, {x}, {y}, {z}" for (x, y, z), n in nodes.items())]
        lines.append("*ELEMENT, TYPE=C3D8, ELSET=BEAM")
        square = [(0, 0), (1, 0), (1, 1), (0, 1)]
        for number, (x, y, z) in enumerate(itertools.product(range(units), side[:-1], side[:-1]), 1):
            corners = (nodes[x + dx, y + dy, z + dz] for dz in (0, 1) for dx, dy in square)
            lines.append(", ".join(map(str, [number, *corners])))
        for name, end in (("CLAMPED", 0), ("FREE", units)):
            lines += [f"*NSET, NSET={name}", *(f"{n}," for at, n in nodes.items() if at[0] == end)]
        lines += ["*BOUNDARY", "CLAMPED, 1, 3", "*MATERIAL, NAME=STEEL", "*ELASTIC", "210000, 0.3"]
        lines += ["*SOLID SECTION, ELSET=BEAM, MATERIAL=STEEL", "*STEP, NLGEOM", "*STATIC, DIRECT", "0.1, 1"]
        lines += ["*CLOAD", f"FREE, 3, {1e5 / units**2:.4f}", "*NODE PRINT, NSET=FREE", "U", "*END STEP"]
        (folder / "beam.inp").write_text("\n".join(lines) + "\n")
        return ["beam"]

    def result(self, folder: Path, stdout: str) -> str:
        displacements = (folder / "beam.dat").read_text()
        if "displacements" not in displacements:
            raise BenchError(f"CalculiX computed nothing:\n{stdout[-500:]}")
        return displacements


class ThreadedLammps(LammpsInput):
    def _prepare(self, folder: Path, units: int) -> list[str]:
        return [*super()._prepare(folder, units), "-sf", "omp"]


class Application:
    def __init__(self, workload: Workload, compilers: Compilers, ranks: int = 0, threads: int = 1) -> None:
        self.workload = workload
        self.compilers = compilers
        self.is_parallel = ranks > 1 or threads > 1
        self._ranks = ranks
        self._threads = threads

    @property
    def launcher(self) -> list[str]:
        """Made on demand, since the environment may need the program's source, which is then fetched."""
        words = ["env", f"OMP_NUM_THREADS={self._threads}", *self.workload.environment()]
        if self._ranks > 0:
            words += ["mpirun.openmpi", "--allow-run-as-root", "--bind-to", "none", "-n", str(self._ranks)]
        return words


_LAMMPS = ThreadedLammps("lj", ParallelLammps(), units_per_second=90)
_LAPACK = LapackTests("lapack", Lapack(), units_per_second=11)
_CALCULIX = CalculixBeam("calculix", Calculix(), units_per_second=40)

SERIAL_HPCC = Application(HpccSuite(ranks=1), OPEN_MPI)
APPLICATIONS = {
    "lammps-2-ranks": Application(_LAMMPS, OPEN_MPI, ranks=2),
    "lammps-2-threads": Application(_LAMMPS, OPEN_MPI, ranks=1, threads=2),
    "hpcc-2-ranks": Application(HpccSuite(ranks=2), OPEN_MPI, ranks=2),
    "lapack-gfortran": Application(_LAPACK, GCC),
    "lapack-flang": Application(_LAPACK, CLANG),
    "calculix": Application(_CALCULIX, GCC),
    "calculix-2-threads": Application(_CALCULIX, GCC, threads=2),
    "openfoam": Application(Cavity("cavity", IcoFoam(), units_per_second=12), CLANG_WITHOUT_DEBUG),
}
