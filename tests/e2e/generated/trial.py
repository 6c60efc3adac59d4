"""One generated program, built and run in a way that its seed chooses."""

from __future__ import annotations

import random
import shlex
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from checks import MODES
from harness import CLANG, FLIP, Environment, Report, Result, Word, flip, run, run_profiled, succeed

from generated import csmith, small_functions

COMPILERS = ("gcc", "clang-14", CLANG, CLANG, "clang-22")
LEVELS = ("-O0", "-O1", "-O2", "-O2", "-O2", "-O3", "-Os")
EXTRAS = (
    "-fno-pie -no-pie",
    "-fcf-protection",
    "-fno-asynchronous-unwind-tables",
    "-fno-omit-frame-pointer",
    "-ffunction-sections -Wl,--gc-sections",
    "-fno-inline",
    "-fstack-protector-strong",
    "-fno-plt",
)
WAYS_OF_GCC = ("flip cc", "flip cc", "flip flags", "patch", "patch and time")
WAYS_OF_CLANG = (*WAYS_OF_GCC, "flip cc", "plain XRay")
WAYS_WITH_RUNTIME = ("compiler-rt", "compiler-rt, unmended")


def missing_programs() -> list[str]:
    return [name for name in {*COMPILERS, "csmith", "valgrind"} if not shutil.which(name)]


@dataclass(frozen=True)
class Trial:
    seed: int
    from_csmith: bool
    compiler: str
    flags: tuple[str, ...]
    debug: str
    way: str
    mode: str

    @staticmethod
    def of(seed: int, from_csmith: bool) -> Trial:
        chance = random.Random(f"trial {seed}")
        compiler = chance.choice(COMPILERS)
        flags = [
            chance.choice(LEVELS),
            *(f for extra in EXTRAS if chance.random() < 0.25 for f in extra.split()),
        ]
        if from_csmith:
            flags += [*csmith.FLAGS, *chance.choice([[], ["-fno-inline"]])]
        else:
            flags += chance.choice([[], [], ["-march=native"]])  # Valgrind lacks some instructions.
        ways = WAYS_OF_GCC if compiler == "gcc" else WAYS_OF_CLANG
        # The tests install LLVM's runtime libraries for these only.
        if compiler in ("clang-14", CLANG):
            ways += WAYS_WITH_RUNTIME
        ways = tuple(way for way in ways if way != "plain XRay" or compiler != "clang-22")
        debug = chance.choice(["-g0", "-g"])
        return Trial(
            seed, from_csmith, compiler, (*flags, "-w"), debug, chance.choice(ways), chance.choice([*MODES])
        )

    def __str__(self) -> str:
        origin = "Csmith" if self.from_csmith else "small functions"
        words = " ".join([self.compiler, *self.flags, self.debug])
        return f"seed {self.seed} of {origin}, {words}, {self.way}, mode {self.mode}"


@dataclass(frozen=True)
class Outcome:
    faults: list[str]
    exact: int = 0  # Counts that are marked exact.
    unknown: int = 0  # Functions that ran, and have no count or only a lower bound.
    is_unfit: bool = False  # Some of Csmith's programs crash or never end in a plain build.


def _compiler_command(trial: Trial) -> list[Word]:
    options = ["--engine", "compiler-rt"] if trial.way in WAYS_WITH_RUNTIME else []
    if trial.way in ("flip cc", "compiler-rt"):
        return [FLIP, "cc", *options, trial.compiler]
    if trial.way == "plain XRay":
        return [trial.compiler, "-fxray-instrument", "-fxray-instruction-threshold=1"]
    if trial.way.startswith("patch"):
        return [trial.compiler]
    return [trial.compiler, *shlex.split(flip("flags", *options, trial.compiler).stdout)]


def _settings(trial: Trial, directory: Path) -> Environment:
    settings: dict[str, Word] = {**MODES[trial.mode], "FLIP_PATCH_CACHE": "off"}
    if trial.way in WAYS_WITH_RUNTIME:
        settings["FLIP_ENGINE"] = "compiler-rt"
    if trial.way.startswith("patch"):
        settings["FLIP_PATCH_BINARY"] = "1"
    if trial.way == "patch and time":
        settings["FLIP_FILTER"] = directory / "all.filter"
        (directory / "all.filter").write_text(
            "SCOREP_REGION_NAMES_BEGIN\nINCLUDE *\nSCOREP_REGION_NAMES_END\n"
        )
    return settings


def _compare_counts(trial: Trial, source: str, truth: dict[str, int], report: Report) -> Outcome:
    counted: Counter[str] = Counter()
    inexact = set()
    for function in report.functions:
        name = csmith.stem(function["symbol"] or "")
        if function["module"] == "app" and function["calls"] and not csmith.START_FILES.match(name):
            counted[name] += function["calls"]
            inexact |= set() if function["calls_exact"] else {name}
    may_lack = small_functions.functions_with_computed_gotos(source) if trial.compiler != "gcc" else set()
    faults = []
    for name in sorted({*truth, *counted}):
        calls, true = counted[name], truth.get(name, 0)
        if name in inexact:
            is_right = trial.way in WAYS_WITH_RUNTIME and calls <= true
        else:
            is_right = calls == true or (calls == 0 and (trial.way.startswith("patch") or name in may_lack))
        if not is_right:
            faults.append(f"{name} has {calls} calls for {true}")
    exact = len(+counted) - len(inexact)
    return Outcome(faults, exact, len(truth) - exact)


def _seen(result: Result) -> tuple[int, str]:
    return result.returncode, result.stdout


def carry_out(trial: Trial, directory: Path) -> Outcome:
    source = (
        csmith.generate(trial.seed, directory) if trial.from_csmith else small_functions.generate(trial.seed)
    )
    (directory / "app.c").write_text(source)
    plain, app = directory / "plain", directory / "app"
    succeed([trial.compiler, *trial.flags, "app.c", "-o", plain], cwd=directory)
    expected = run(["prlimit", "--cpu=1", plain])
    if trial.from_csmith and expected.returncode < 0:
        return Outcome([], is_unfit=True)
    assert expected.returncode >= 0, f"{trial}: the generated program is faulty"
    truth = csmith.true_calls(plain) if trial.from_csmith else small_functions.true_calls(expected.stdout)

    succeed([*_compiler_command(trial), *trial.flags, trial.debug, "app.c", "-o", app], cwd=directory)
    if trial.way not in WAYS_WITH_RUNTIME and _seen(run([app])) != _seen(expected):
        return Outcome(["the build with sleds gives another result"])
    profile = directory / "app.flip"
    result = run_profiled(["prlimit", "--cpu=20", app], profile, env=_settings(trial, directory))
    if _seen(result) != _seen(expected):
        return Outcome(
            [f"another result under FLIP, with status {result.returncode}. {result.stderr}".strip()]
        )
    return _compare_counts(trial, source, truth, Report(profile))
