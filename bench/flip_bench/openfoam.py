"""OpenFOAM's icoFoam with the shared libraries that it needs, and its cavity case."""

import shutil
from pathlib import Path

from .recipes import CORES, Build, Compilers, Recipe
from .tools import Command, call

_SOLVER = "applications/solvers/incompressible/icoFoam"
_MESH_HEADERS = ["polyMesh.H", "Time.H"]

# In the order of their dependencies, each with the headers that most of its files include.
_LIBRARIES = {
    "OpenFOAM": _MESH_HEADERS,
    "fileFormats": _MESH_HEADERS,
    "surfMesh": _MESH_HEADERS,
    "meshTools": _MESH_HEADERS,
    "finiteVolume": ["volFields.H", "surfaceFields.H", "fvMatrices.H"],
}


class IcoFoam(Recipe):
    name = "icoFoam"
    package = "openfoam"
    builds_quickly = False

    def _compile(self, build: Build) -> None:
        if not (build.folder / "wmake").exists():
            for part in ("META-INFO", "bin", "etc", "src", _SOLVER, "wmake"):
                shutil.copytree(self.source() / part, build.folder / part, symlinks=True, dirs_exist_ok=True)
        environment = self._environment(build)
        call(*environment, "make", "-C", build.folder / "wmake/src", "CC=c++", "cc=cc")
        for library in ("OSspecific/POSIX", *_LIBRARIES):
            call(*environment, "wmakeLnInclude", build.folder / "src" / library)
        wmake = [*environment, "wmake", "-j", str(CORES)]
        call(*wmake, "libo", build.folder / "src/OSspecific/POSIX")
        call(*wmake, "libo", build.folder / "src/Pstream/dummy")
        for library, headers in _LIBRARIES.items():
            folder = build.folder / "src" / library
            call("env", f"PCH=-include-pch {self._precompile(build, headers)}", *wmake, "libso", folder)
        call(*wmake, "objects", build.folder / _SOLVER)

    def _environment(self, build: Build) -> Command:
        compiler = " ".join(map(str, [*build.launcher, build.compilers.cxx, "-std=c++11", "-w"]))
        compile_file = "$(CC) $(c++FLAGS) -c $< -o $@"
        # A precompiled header halves the time, but a few files specialise what it has instantiated.
        rule = f"{compile_file} $(PCH) || {compile_file}"
        overrides = {"CC": compiler, "c++OPT": " ".join(build.flags), "Ctoo": rule}
        (build.folder / "wmake/rules/linux64Clang/override").write_text(
            "".join(f"{name} = {value}\n" for name, value in overrides.items())
        )
        settings = {
            "PATH": f"{build.folder}/wmake:/usr/bin:/bin",
            "WM_PROJECT": "OpenFOAM",
            "WM_PROJECT_VERSION": "v1912",
            "WM_PROJECT_DIR": build.folder,
            "WM_DIR": build.folder / "wmake",
            "WM_ARCH": "linux64",
            "WM_OSTYPE": "POSIX",
            "WM_COMPILER": "Clang",
            "WM_COMPILE_OPTION": "Opt",
            "WM_PRECISION_OPTION": "DP",
            "WM_LABEL_SIZE": 32,
            "WM_OPTIONS": "objects",
            "FOAM_LIBBIN": build.folder / "lib",
            "FOAM_LINK_DUMMY_PSTREAM": "libo",
        }
        return ["env", *(f"{name}={value}" for name, value in settings.items())]

    def _precompile(self, build: Build, headers: list[str]) -> Path:
        source = build.folder / f"common-{headers[0]}"
        compiled = source.with_suffix(".pch")
        if not compiled.exists():
            source.write_text("".join(f'#include "{header}"\n' for header in headers))
            includes = [f"-I{folder}" for folder in build.folder.glob("src/**/lnInclude")]
            macros = ["-DOPENFOAM=1912", "-DWM_DP", "-DWM_LABEL_SIZE=32", "-DNoRepository"]
            flags = [*build.flags, "-std=c++11", "-w", "-pthread", "-fPIC", "-ftemplate-depth-100"]
            flags += ["-fpch-instantiate-templates", "-x", "c++-header"]
            call(*build.launcher, build.compilers.cxx, *flags, *macros, *includes, source, "-o", compiled)
        return compiled

    def _link_inputs(self, folder: Path) -> Command:
        libraries = [f"-l{library}" for library in _LIBRARIES]
        objects = folder.glob(f"build/objects/{_SOLVER}/*.o")
        return [*objects, f"-L{folder}/lib", f"-Wl,--disable-new-dtags,-rpath,{folder}/lib", *libraries]


# OpenFOAM's optimised build has no debug information either.
CLANG_WITHOUT_DEBUG = Compilers("", "clang-19", "clang++-19", "", "-g0")
