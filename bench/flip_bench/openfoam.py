"""OpenFOAM's icoFoam with the shared libraries that it needs, and its cavity case."""

import itertools
import re
import shutil
from pathlib import Path

from .recipes import CORES, Build, Compilers, Recipe
from .tools import BenchError, Command, call
from .workloads import Workload

_SOLVER = "applications/solvers/incompressible/icoFoam"
_LIBRARY_FOLDER = "platforms/objects/lib"
_MESH_HEADERS = ["polyMesh.H", "Time.H", "SubField.H"]  # One file lacks the last, which Clang 19 minds.

# In the order of their dependencies, each with the headers that most of its files include.
_LIBRARIES = {
    "OpenFOAM": _MESH_HEADERS,
    "fileFormats": _MESH_HEADERS,
    "surfMesh": _MESH_HEADERS,
    "meshTools": _MESH_HEADERS,
    "finiteVolume": ["volFields.H", "surfaceFields.H", "fvMatrices.H"],
}


_PATCH_TYPES = {"movingWall": "wall", "fixedWalls": "wall", "frontAndBack": "empty"}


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
        wmake = [*environment, "wmake", "-k", "-j", str(CORES)]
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
            "FOAM_LIBBIN": build.folder / _LIBRARY_FOLDER,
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
        path = folder / _LIBRARY_FOLDER
        return [*objects, f"-L{path}", f"-Wl,--disable-new-dtags,-rpath,{path}", *libraries]


# OpenFOAM's optimised build has no debug information either.
CLANG_WITHOUT_DEBUG = Compilers("", "clang-19", "clang++-19", "", "-g0")


class Cavity(Workload):
    """The lid-driven cavity of OpenFOAM's tutorial, on a mesh as fine as a core's share of a real one."""

    _SIDE = 100  # Cells.
    _STEP_S = 0.001

    def _prepare(self, folder: Path, units: int) -> list[str]:
        tutorial = self.recipe.source() / "tutorials/incompressible/icoFoam/cavity/cavity"
        shutil.copytree(tutorial, folder, dirs_exist_ok=True)
        control = folder / "system/controlDict"
        settings = {"deltaT": self._STEP_S, "endTime": units * self._STEP_S, "writeInterval": units}
        text = control.read_text()
        for name, value in settings.items():
            text = re.sub(rf"(?m)^{name}\s.*", f"{name} {value:g};", text)
        control.write_text(text)
        self._write_mesh(folder / "constant/polyMesh")
        return []

    def environment(self) -> list[str]:
        return [f"WM_PROJECT_DIR={self.recipe.source()}"]

    def result(self, folder: Path, stdout: str) -> str:
        if not stdout.rstrip().endswith("End"):
            raise BenchError(f"icoFoam did not end:\n{stdout[-500:]}")
        (last_time,) = folder.glob("0.*")
        return (last_time / "U").read_text() + (last_time / "p").read_text()

    def _write_mesh(self, folder: Path) -> None:
        """What blockMesh would write, which needs hundreds of files more to be compiled."""
        side = self._SIDE
        corners = list(itertools.product(range(2), range(side + 1), range(side + 1)))
        index = {((x, y), z): number for number, (z, y, x) in enumerate(corners)}
        # Each face has its corners in the order that makes it point out of its owner.
        faces: dict[str, list[tuple[list[int], int]]] = {name: [] for name in ("", *_PATCH_TYPES)}
        neighbours = []
        for cell, (y, x) in enumerate(itertools.product(range(side), repeat=2)):
            square = [(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1)]
            south, east, north, west = (
                [index[a, 0], index[b, 0], index[b, 1], index[a, 1]]
                for a, b in itertools.pairwise([*square, square[0]])
            )
            faces["" if x + 1 < side else "fixedWalls"].append((east, cell))
            faces["" if y + 1 < side else "movingWall"].append((north, cell))
            neighbours += [cell + step for step, at in ((1, x), (side, y)) if at + 1 < side]
            faces["fixedWalls"] += [(face, cell) for face, at in ((west, x), (south, y)) if at == 0]
            back, front = ([index[corner, z] for corner in square] for z in (0, 1))
            faces["frontAndBack"] += [(back[::-1], cell), (front, cell)]

        def write(name: str, kind: str, items: list[str]) -> None:
            header = f"FoamFile {{ version 2.0; format ascii; class {kind}; object {name}; }}"
            (folder / name).write_text("\n".join([header, str(len(items)), "(", *items, ")", ""]))

        folder.mkdir()
        ordered = [face for group in faces.values() for face in group]
        starts = dict(zip(_PATCH_TYPES, itertools.accumulate(map(len, faces.values())), strict=False))
        write(
            "points", "vectorField", [f"({x / side / 10} {y / side / 10} {z / 100})" for z, y, x in corners]
        )
        write("faces", "faceList", [f"4({' '.join(map(str, points))})" for points, _ in ordered])
        write("owner", "labelList", [str(owner) for _, owner in ordered])
        write("neighbour", "labelList", [*map(str, neighbours)])
        patches = [
            f"{name} {{ type {kind}; nFaces {len(faces[name])}; startFace {starts[name]}; }}"
            for name, kind in _PATCH_TYPES.items()
        ]
        write("boundary", "polyBoundaryMesh", patches)
