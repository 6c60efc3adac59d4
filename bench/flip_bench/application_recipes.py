"""Builds the programs that use MPI, OpenMP or Fortran."""

import re
from dataclasses import replace
from pathlib import Path

from .recipes import Build, Compilers, Lammps, Recipe
from .tools import Command

# Debian's wrappers for Open MPI run GCC.
OPEN_MPI = Compilers("openmpi-", "mpicc.openmpi", "mpicxx.openmpi", "mpif90.openmpi", "-g1")


class ParallelLammps(Lammps):
    name = "lammps-parallel"

    def _options(self) -> dict[str, str]:
        wanted = ["BUILD_MPI", "BUILD_OMP", "PKG_OPENMP"]
        return super()._options() | dict.fromkeys(wanted, "ON") | {"PKG_MOLECULE": "OFF"}

    def _link_inputs(self, folder: Path) -> Command:
        return [*super()._link_inputs(folder), "-fopenmp"]


class Hpcc(Recipe):
    name = package = "hpcc"
    linker = "c"

    def _compile(self, build: Build) -> None:
        makefile = self.source() / "hpl/lib/arch/build/Makefile.hpcc"
        objects = set(re.findall(r"(?m)^(\S+)\.o :", makefile.read_text()))
        includes = [f"-I{self.source()}/{folder}" for folder in ("include", "hpl/include")]
        # Its datatypes need calls that MPI 3 dropped. Without a time bound, RandomAccess does fixed work.
        macros = ["-DHPL_NO_MPI_DATATYPE", "-DRA_TIME_BOUND_DISABLE", "-DAdd_", "-DLONG_IS_64BITS"]
        files = [(makefile.parent / f"{name}.c").resolve() for name in objects]
        for number, folder in enumerate(sorted({file.parent for file in files})):
            part = replace(build, folder=build.folder / str(number))
            part.folder.mkdir(exist_ok=True)
            part.compile_each(build.compilers.c, [f for f in files if f.parent == folder], *includes, *macros)

    def _link_inputs(self, folder: Path) -> Command:
        return [*sorted(folder.glob("*/*.o")), "-lblas"]


class Lapack(Recipe):
    """The test driver for linear equations in double precision, with the reference BLAS."""

    name = package = "lapack"
    linker = "fortran"

    def _compile(self, build: Build) -> None:
        unwanted = ["BUILD_SINGLE", "BUILD_COMPLEX", "BUILD_COMPLEX16", "TEST_FORTRAN_COMPILER"]
        options = {"BUILD_TESTING": "ON"} | dict.fromkeys(unwanted, "OFF")
        build.cmake(self.source(), "xlintstd", {"Fortran": build.compilers.fortran}, options)

    def _link_inputs(self, folder: Path) -> Command:
        libraries = [folder / f"lib/lib{name}.a" for name in ("tmglib", "lapack", "blas")]
        return [*sorted(folder.glob("TESTING/LIN/CMakeFiles/xlintstd.dir/**/*.o")), *libraries]


class Calculix(Recipe):
    name = "calculix"
    package = "calculix-ccx"
    linker = "fortran"

    def _compile(self, build: Build) -> None:
        (sources,) = self.source().glob("ccx_*/src")
        listed = {sources / name for name in (sources / "Makefile.inc").read_text().split()}
        c_files = [file for file in sources.glob("*.c") if file in listed or file.stem == sources.parent.name]
        macros = ["-DARCH=Linux", "-DSPOOLES", "-DARPACK", "-DMATRIXSTORAGE", "-DUSE_MT=1"]
        build.compile_each(build.compilers.c, c_files, "-w", "-fcommon", "-I/usr/include/spooles", *macros)
        fortran_files = [file for file in sources.glob("*.f") if file in listed]
        build.compile_each(
            build.compilers.fortran, fortran_files, "-w", "-fopenmp", "-fallow-argument-mismatch"
        )

    def _link_inputs(self, folder: Path) -> Command:
        return [*super()._link_inputs(folder), "-fopenmp", "-lspooles", "-larpack", "-llapack", "-lblas"]
