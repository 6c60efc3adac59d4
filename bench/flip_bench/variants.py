"""The ways to run one program that `bench/run peers` compares."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import readings
from .application_workloads import Application
from .readings import Reading
from .recipes import CLANG
from .runs import PROFILE, Run, scratch, under_flip
from .tools import Command

PLAIN, PLAIN_AGAIN, IDLE = "plain", "plain again", "idle sleds"
DEFAULT, REBUILT, TIME_ALL = "FLIP 3%", "FLIP 3%, rebuilt", "FLIP off"
PERF, GPROF, UFTRACE = "perf record", "gprof", "uftrace"
XRAY_MODES = {"XRay basic": "basic", "XRay flight recorder": "fdr", "XRay profiling": "profiling"}
TRACERS = [*XRAY_MODES, UFTRACE]
TARGETS = ["0", "1%", "3%", "10%", "off"]
NAMES = [PLAIN_AGAIN, IDLE, *(f"FLIP {target}" for target in TARGETS), REBUILT, PERF, GPROF, *TRACERS]

UFTRACE_RECORD = ["uftrace", "record", "--no-libcall", "--no-event", "--no-sched"]


@dataclass(frozen=True)
class Variant:
    prefix: Command
    executable: Path
    output: str | None = None  # A pattern for what it writes.
    read: Callable[[Path, Reading], None] | None = None


def _rebuilt(program: Application, seconds: float) -> Path:
    recipe = program.workload.recipe

    def write_profile(path: Path) -> None:
        with scratch() as parent:
            command = [*program.launcher, *under_flip("3%"), recipe.sleds(program.compilers)]
            shutil.move(Run.of(program.workload, seconds, parent, command).finish().profile, path)

    return recipe.rebuilt(program.workload.name, program.compilers, write_profile)


def build_variants(program: Application, seconds: float) -> dict[str, Variant]:
    """GCC has no XRay, so a program that it builds lacks those modes."""
    recipe, compilers = program.workload.recipe, program.compilers
    plain, sleds, for_gprof = recipe.plain(compilers), recipe.sleds(compilers), recipe.for_gprof(compilers)
    variants = {PLAIN: Variant([], plain), PLAIN_AGAIN: Variant([], plain), IDLE: Variant([], sleds)}
    for target in TARGETS:
        variants[f"FLIP {target}"] = Variant(under_flip(target), sleds, PROFILE, readings.read_flip)
    variants[REBUILT] = Variant(under_flip("3%"), _rebuilt(program, seconds), PROFILE, readings.read_flip)
    variants[PERF] = Variant(readings.PERF_RECORD, plain, "perf.data", readings.read_perf)
    variants[GPROF] = Variant([], for_gprof, "gmon.out", readings.read_gprof)
    variants[UFTRACE] = Variant(UFTRACE_RECORD, for_gprof, "uftrace.data", readings.read_uftrace)
    if compilers == CLANG:
        with_xray = recipe.with_xray()
        for name, mode in XRAY_MODES.items():
            read = readings.read_xray_profile if mode == "profiling" else readings.read_xray_trace
            variants[name] = Variant(["env", f"XRAY_MODE=xray-{mode}"], with_xray, "xray-log.*", read)
    return variants


def build_oracle(program: Application) -> Variant:
    """Counts that owe nothing to FLIP: a handler on compiler-rt, or with GCC those of its -pg."""
    recipe = program.workload.recipe
    if program.compilers == CLANG:
        return Variant(["env", "COUNT_ORACLE=counts"], recipe.with_oracle(), "counts", readings.read_oracle)
    return Variant([], recipe.for_gprof(program.compilers), "gmon.out", readings.read_gprof)
