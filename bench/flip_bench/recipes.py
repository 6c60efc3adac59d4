"""Builds the real programs. A finished build is kept until its folder in the cache is deleted."""

import os
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .places import BENCH, CACHE, REPOSITORY
from .sources import source_tree
from .tools import Command, call, flip, progress

CLANG = "clang-19"
CLANGXX = "clang++-19"
_CORES = len(os.sched_getaffinity(0))


class Recipe(ABC):
    name: str
    package: str
    compiler = CLANGXX

    @abstractmethod
    def _compile(self, folder: Path, launcher: Command, flags: list[str]) -> None: ...

    def _link_inputs(self, folder: Path) -> list[Path]:
        return sorted(folder.glob("*.o"))

    def source(self) -> Path:
        return source_tree(self.package)

    def plain(self) -> Path:
        return self._build("plain", [], ["-O2"])

    def sleds(self) -> Path:
        return self._build("sleds", [flip(), "cc"], ["-O2", "-gline-tables-only"])

    def with_oracle(self) -> Path:
        """The objects of `sleds`, linked with compiler-rt, a counting handler and a frozen clock."""
        objects = self._link_inputs(self.sleds().parent)
        executable = CACHE / self.name / "oracle" / self.name
        executable.parent.mkdir(exist_ok=True)
        extras = [REPOSITORY / "tests/e2e/programs/count_oracle.cc", BENCH / "programs/frozen_clock.cc"]
        wraps = "-Wl,--wrap=gettimeofday,--wrap=getrusage,--wrap=_ZNSt6chrono3_V212steady_clock3nowEv"
        call(CLANGXX, "-O2", "-fxray-instrument", wraps, *extras, *objects, "-o", executable)
        return executable

    def _build(self, variant: str, launcher: Command, flags: list[str]) -> Path:
        folder = CACHE / self.name / variant
        executable = folder / self.name
        if not executable.exists():
            self.source()
            progress(f"Building {executable}")
            folder.mkdir(parents=True, exist_ok=True)
            self._compile(folder, launcher, flags)
            call(*launcher, self.compiler, *self._link_inputs(folder), "-lm", "-o", executable)
        return executable

    def _compile_each(self, files: list[Path], folder: Path, launcher: Command, flags: list[str]) -> None:
        with ThreadPoolExecutor(_CORES) as pool:
            list(pool.map(lambda file: call(*launcher, self.compiler, *flags, "-c", file, cwd=folder), files))


class Lua(Recipe):
    name = "lua"
    package = "lua5.4"
    compiler = CLANG

    # Lua seeds string hashes and sort pivots from the time and from addresses, and picks a row of its string
    # cache by address. Any of these would change the call counts from run to run.
    _REPEATABLE = ["-Dluai_makeseed(L)=1", "-Dl_randomizePivot()=(~0u)", "-DSTRCACHE_N=1", "-DSTRCACHE_M=2"]

    def _compile(self, folder: Path, launcher: Command, flags: list[str]) -> None:
        files = [file for file in self.source().glob("src/*.c") if file.name != "luac.c"]
        self._compile_each(files, folder, launcher, [*flags, "-DLUA_USE_POSIX", *self._REPEATABLE])


class Voro(Recipe):
    name = "voro"
    package = "voro++"

    def _compile(self, folder: Path, launcher: Command, flags: list[str]) -> None:
        included_by_others = {"voro++.cc", "v_base_wl.cc"}
        files = [file for file in self.source().glob("src/*.cc") if file.name not in included_by_others]
        self._compile_each(files, folder, launcher, flags)


class Lammps(Recipe):
    name = "lammps"
    package = "lammps"

    def _compile(self, folder: Path, launcher: Command, flags: list[str]) -> None:
        options = {
            "CMAKE_BUILD_TYPE": "None",
            "CMAKE_CXX_COMPILER": self.compiler,
            "CMAKE_CXX_COMPILER_LAUNCHER": ";".join(map(str, launcher)),
            "CMAKE_CXX_LINKER_LAUNCHER": ";".join(map(str, launcher)),
            "CMAKE_CXX_FLAGS": " ".join(flags),
            "PKG_MOLECULE": "ON",
        }
        unwanted = ["BUILD_MPI", "BUILD_OMP", "WITH_JPEG", "WITH_PNG", "WITH_GZIP", "WITH_FFMPEG"]
        options |= dict.fromkeys(unwanted, "OFF")
        definitions = [f"-D{name}={value}" for name, value in options.items()]
        call("cmake", "-G", "Ninja", "-S", self.source() / "cmake", "-B", folder, *definitions)
        call("cmake", "--build", folder, "--target", "lmp", "--parallel", str(_CORES))

    def _link_inputs(self, folder: Path) -> list[Path]:
        return [*folder.glob("CMakeFiles/lmp.dir/**/*.o"), *sorted(folder.glob("*.a"))]


RECIPES = {recipe.name: recipe for recipe in (Lua(), Voro(), Lammps())}
