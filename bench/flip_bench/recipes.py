"""Builds the real programs. A finished build is kept until its folder in the cache is deleted."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from .places import BENCH, CACHE, REPOSITORY
from .sources import source_tree
from .tools import Command, call, flip, progress

CORES = len(os.sched_getaffinity(0))
XRAY_LINK: Command = ["-fxray-modes=xray-basic,xray-fdr,xray-profiling", BENCH / "programs/start_xray.cc"]


@dataclass(frozen=True)
class Compilers:
    prefix: str  # Of the folders that they build in.
    c: str
    cxx: str
    fortran: str
    debug_flag: str


CLANG = Compilers("", "clang-19", "clang++-19", "flang-22", "-gline-tables-only")
GCC = Compilers("gcc-", "gcc", "g++", "gfortran", "-g")


@dataclass(frozen=True)
class Build:
    folder: Path
    compilers: Compilers
    launcher: Command
    flags: list[str]

    def compile_each(self, compiler: str, files: list[Path], *flags: str | Path) -> None:
        command = [*self.launcher, compiler, *self.flags, *flags, "-c"]
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(lambda file: call(*command, file, cwd=self.folder), files))

    def cmake(self, source: Path, target: str, compilers: dict[str, str], options: dict[str, str]) -> None:
        """`compilers` is keyed by CMake's names of languages."""
        options = options | {"CMAKE_BUILD_TYPE": "None"}
        for language, compiler in compilers.items():
            options[f"CMAKE_{language}_COMPILER"] = compiler
            options[f"CMAKE_{language}_COMPILER_LAUNCHER"] = ";".join(map(str, self.launcher))
            options[f"CMAKE_{language}_LINKER_LAUNCHER"] = ";".join(map(str, self.launcher))
            options[f"CMAKE_{language}_FLAGS"] = " ".join(self.flags)
        definitions = [f"-D{name}={value}" for name, value in options.items()]
        call("cmake", "-G", "Ninja", "-S", source, "-B", self.folder, *definitions)
        call("cmake", "--build", self.folder, "--target", target, "--parallel", str(CORES))


class Recipe(ABC):
    name: str
    package: str
    builds_quickly = True
    linker = "cxx"  # Which of the `Compilers` links it.

    @abstractmethod
    def _compile(self, build: Build) -> None: ...

    def _link_inputs(self, folder: Path) -> Command:
        return sorted(folder.glob("*.o"))

    def source(self) -> Path:
        return source_tree(self.package)

    def plain(self, compilers: Compilers = CLANG) -> Path:
        return self.build("plain", compilers, [])

    def sleds(self, compilers: Compilers = CLANG) -> Path:
        return self.build("sleds", compilers, [flip(), "cc"], compilers.debug_flag)

    def survey(self, compilers: Compilers) -> Path:
        return self.build("survey", compilers, [flip(), "cc", "--survey"], compilers.debug_flag)

    def rebuilt(self, workload: str, compilers: Compilers, write_profile: Callable[[Path], None]) -> Path:
        """The build of `flip cc --profile`, which is `sleds` itself if no function is to lose them."""
        profile = CACHE / self.name / f"{compilers.prefix}{workload}.flip"
        if not profile.exists():
            write_profile(profile)
        if call(flip(), "flags", "--profile", profile) == call(flip(), "flags"):
            return self.sleds(compilers)
        launcher: Command = [flip(), "cc", "--profile", profile]
        return self.build(f"rebuilt-for-{workload}", compilers, launcher, compilers.debug_flag)

    def for_gprof(self, compilers: Compilers) -> Path:
        return self.build("gprof", compilers, [], "-pg")

    def with_xray(self) -> Path:
        """The objects of `sleds`, linked with compiler-rt and all its modes."""
        return self._with_compiler_rt("xray", *XRAY_LINK)

    def with_oracle(self) -> Path:
        """The objects of `sleds`, linked with compiler-rt, a counting handler and a frozen clock."""
        extras = [REPOSITORY / "tests/e2e/programs/count_oracle.cc", BENCH / "programs/frozen_clock.cc"]
        wraps = "-Wl,--wrap=gettimeofday,--wrap=getrusage,--wrap=_ZNSt6chrono3_V212steady_clock3nowEv"
        return self._with_compiler_rt("oracle", wraps, *extras)

    def _with_compiler_rt(self, variant: str, *arguments: str | Path) -> Path:
        objects = self._link_inputs(self.sleds().parent)
        executable = CACHE / self.name / variant / self.name
        executable.parent.mkdir(exist_ok=True)
        call(CLANG.cxx, "-O2", "-fxray-instrument", *arguments, *objects, "-o", executable)
        return executable

    def build(self, variant: str, compilers: Compilers, launcher: Command, *flags: str) -> Path:
        folder = CACHE / self.name / (compilers.prefix + variant)
        executable = folder / self.name
        if not executable.exists():
            self.source()
            progress(f"Building {executable}")
            folder.mkdir(parents=True, exist_ok=True)
            self._compile(Build(folder, compilers, launcher, ["-O2", *flags]))
            link = [*launcher, getattr(compilers, self.linker), *flags]
            call(*link, *self._link_inputs(folder), "-lm", "-o", executable)
        return executable


class Lua(Recipe):
    name = "lua"
    package = "lua5.4"
    linker = "c"

    def _compile(self, build: Build) -> None:
        files = [file for file in self.source().glob("src/*.c") if file.name != "luac.c"]
        # Not -D: Score-P's wrapper hands macros to a shell without quoting their parentheses.
        repeatable = f"--include={BENCH}/workloads/repeatable_lua.h"
        build.compile_each(build.compilers.c, files, "-DLUA_USE_POSIX", repeatable)


class Voro(Recipe):
    name = "voro"
    package = "voro++"

    def _compile(self, build: Build) -> None:
        included_by_others = {"voro++.cc", "v_base_wl.cc"}
        files = [file for file in self.source().glob("src/*.cc") if file.name not in included_by_others]
        build.compile_each(build.compilers.cxx, files)


class Lammps(Recipe):
    name = "lammps"
    package = "lammps"
    builds_quickly = False

    def _options(self) -> dict[str, str]:
        unwanted = ["BUILD_MPI", "BUILD_OMP", "WITH_JPEG", "WITH_PNG", "WITH_GZIP", "WITH_FFMPEG"]
        return {"PKG_MOLECULE": "ON"} | dict.fromkeys(unwanted, "OFF")

    def _compile(self, build: Build) -> None:
        if build.compilers == GCC:
            build = self._with_precompiled_header(build)
        build.cmake(self.source() / "cmake", "lmp", {"CXX": build.compilers.cxx}, self._options())

    def _with_precompiled_header(self, build: Build) -> Build:
        """Halves the time of a build. Score-P's wrapper can use such a header, but cannot make one."""
        sources, header = self.source() / "src", build.folder / "common.h"
        header.write_text('#include "pointers.h"\n')
        flags = [*build.flags, f"-I{sources}", f"-I{sources}/STUBS", "-std=c++11", "-DLAMMPS_SMALLBIG"]
        launcher = [] if "scorep" in build.launcher else build.launcher
        call(*launcher, build.compilers.cxx, *flags, "-x", "c++-header", header)
        return replace(build, flags=[*flags, f"--include={header}"])

    def _link_inputs(self, folder: Path) -> Command:
        return [*folder.glob("CMakeFiles/lmp.dir/**/*.o"), *sorted(folder.glob("*.a"))]


RECIPES = {recipe.name: recipe for recipe in (Lua(), Voro(), Lammps())}
