"""--patch-binary on Debian's own programs and against callgrind, and the three ways in side by side."""

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .places import BENCH
from .profiles import read_profile
from .readings import CALLGRIND, callgrind_calls
from .recipes import CLANG, GCC
from .runs import Run, on_own_cores, run_together, scratch, under_flip
from .table import Table, spread
from .tools import BenchError, Command, call, flip, progress
from .workloads import WORKLOADS, Workload

MAX_SLOWDOWN = 1.10
MIN_PATCHED = 0.9
CALLGRIND_SECONDS = 0.03
# GCC's start files give these no size.
NAMELESS_IN_VALGRIND = {"frame_dummy", "register_tm_clones", "deregister_tm_clones", "__do_global_dtors_aux"}
PICK_ALL = "SCOREP_REGION_NAMES_BEGIN\nEXCLUDE *\nINCLUDE *\nSCOREP_REGION_NAMES_END\n"


@dataclass(frozen=True)
class Task:
    prepare: Callable[[Path, float], list[str]]
    result: Callable[[Path, str], str] = lambda folder, stdout: stdout


def _sql(folder: Path, seconds: float) -> list[str]:
    size = f"CREATE TABLE size AS SELECT {round(seconds * 330_000)} AS rows;\n"
    (folder / "stdin").write_text(size + (BENCH / "workloads/mix.sql").read_text())
    return ["-batch", "-bail", "-init", "/dev/null", ":memory:"]


def _python(folder: Path, seconds: float) -> list[str]:
    return ["-I", str(BENCH / "workloads/mix.py"), str(max(1, round(seconds * 190)))]


def _task_of(workload: Workload) -> Task:
    return Task(workload.prepare, workload.result)


# By package.
DEBIAN = {
    "lammps": (Path("/usr/bin/lmp"), _task_of(WORKLOADS["lj"])),
    "sqlite3": (Path("/usr/bin/sqlite3"), Task(_sql)),
    "python3": (Path("/usr/bin/python3"), Task(_python)),
}


@dataclass
class Outcome:
    seconds: list[float]  # Of each round.
    results: set[str]
    calls: int = 0  # That FLIP counted in the last round.


def _compare(task: Task, commands: Mapping[str, Command], rounds: int, seconds: float) -> dict[str, Outcome]:
    outcomes = {name: Outcome([], set()) for name in commands}
    for _ in range(rounds):
        with scratch() as parent:
            runs = {name: Run(parent, command) for name, command in commands.items()}
            for run in runs.values():
                run.command += task.prepare(run.folder, seconds)
            on_own_cores(run_together, [runs.values()], jobs=1)
            for name, run in runs.items():
                outcomes[name].seconds.append(run.cpu_seconds)
                outcomes[name].results.add(task.result(run.folder, run.stdout()))
                if run.profile.exists():
                    outcomes[name].calls = sum(f.calls or 0 for f in read_profile(run.profile).functions)
    return outcomes


def _ratios(outcome: Outcome, base: Outcome) -> list[float]:
    return [seconds / other for seconds, other in zip(outcome.seconds, base.seconds, strict=True)]


@dataclass(frozen=True)
class Reach:
    functions: int
    counted: int
    timeable: int


def _reach(program: Path) -> Reach:
    """Over all modules that have sleds or would be patched."""
    with scratch() as folder:
        (folder / "all.filter").write_text(PICK_ALL)
        output = call(flip(), "check", "--patch-binary", "--filter", folder / "all.filter", program)
    counted = sum(map(int, re.findall(r"(?m)^  \S.*: (\d+)(?: of \d+)? functions?,", output)))
    left_alone = output.count("\n    left alone  ")
    return Reach(counted + left_alone, counted, counted - output.count("\n    not timed  "))


def _share(part: int, reach: Reach) -> str:
    return f"{part:,} ({part / reach.functions:.1%})"


def _debian_programs(options: Namespace) -> bool:
    table = Table("Program", "Functions", "Patched", "Calls a second", "First run", "Later runs", "Output")
    for package, (program, task) in DEBIAN.items():
        if not program.exists():
            raise BenchError(f"{program} is missing; install the package {package}")
        progress(str(program))
        patched = [*under_flip("3%", "--patch-binary"), program]
        uncached: Command = ["env", "FLIP_PATCH_CACHE=off", *patched]
        commands: dict[str, Command] = {"plain": [program], "first": uncached, "later": patched}
        call(flip(), "check", "--patch-binary", program)  # Fills the cache.
        plain, first, later = _compare(task, commands, options.rounds, options.seconds).values()
        reach = _reach(program)
        slowdowns = [_ratios(first, plain), _ratios(later, plain)]
        same = len(plain.results | first.results | later.results) == 1
        table.add(
            program.name,
            f"{reach.functions:,}",
            _share(reach.counted, reach),
            f"{first.calls / median(plain.seconds):,.0f}",
            *map(spread, slowdowns),
            "same" if same else "differs",
            holds=same and first.calls > 0 and all(median(ratios) <= MAX_SLOWDOWN for ratios in slowdowns),
        )
    return table.show(
        "Ratios of CPU time to a run without FLIP, with start-up: median and range of "
        f"{options.rounds} rounds of about {options.seconds:g} s on one core. "
        "Later runs find their plans in the cache. "
        f"A row holds up to {MAX_SLOWDOWN:.2f}, with the same output."
    )


def _against_callgrind() -> bool:
    workload = WORKLOADS["lua"]
    lua = workload.recipe.plain(GCC)
    reach = _reach(lua)
    with scratch() as parent:
        oracle, profiled = (
            Run.of(workload, CALLGRIND_SECONDS, parent, [*prefix, lua])
            for prefix in (CALLGRIND, under_flip("3%", "--patch-binary"))
        )
        run_together([oracle, profiled])
        seen: Counter[str] = Counter()
        for _, callee, calls in callgrind_calls(oracle.folder / "callgrind.out", lua):
            seen[callee] += calls
        counted: Counter[str] = Counter()
        for function in read_profile(profiled.profile).functions:
            if function.module == lua.name:
                counted[function.symbol] += function.calls or 0
        listing = call(flip(), "check", "--patch-binary", "--list", lua)
    patched = set(re.findall(r"(?m)^    included  (.*)$", listing))
    wrong = sorted(name for name in patched - NAMELESS_IN_VALGRIND if seen[name] != counted[name])
    for name in wrong:
        progress(f"  {name}: FLIP {counted[name]}, callgrind {seen[name]}")

    table = Table("Program", "Functions", "Patched", "Patched and run", "Their calls", "Counts that differ")
    table.add(
        "Lua, built by GCC",
        f"{reach.functions:,}",
        _share(reach.counted, reach),
        *(f"{number:,}" for number in (len(+counted), counted.total(), len(wrong))),
        holds=reach.counted >= MIN_PATCHED * reach.functions and counted.total() > 0 and not wrong,
    )
    return table.show(
        f"Against callgrind, which cannot name {len(NAMELESS_IN_VALGRIND)} functions of the start files. "
        f"It holds if {MIN_PATCHED:.0%} are patched and no other count differs."
    )


def _add_ways(table: Table, workload: Workload, options: Namespace) -> None:
    progress(workload.name)
    recipe = workload.recipe
    with scratch() as folder:
        (folder / "all.filter").write_text(PICK_ALL)
        picking = ["--patch-binary", "--filter", str(folder / "all.filter")]
        # The plain build, the build that is profiled, and the options.
        ways: dict[str, tuple[Path, Path, list[str]]] = {
            "Clang's sleds": (recipe.plain(CLANG), recipe.sleds(CLANG), []),
            "GCC's sites": (recipe.plain(GCC), recipe.sleds(GCC), []),
            "patched": (recipe.plain(GCC), recipe.plain(GCC), ["--patch-binary"]),
            "patched, all picked": (recipe.plain(GCC), recipe.plain(GCC), picking),
        }
        commands: dict[str, Command] = {}
        for name, (plain, program, flags) in ways.items():
            commands |= {
                str(plain): [plain],
                str(program): [program],
                name: [*under_flip("3%", *flags), program],
            }
        outcomes = _compare(_task_of(workload), commands, options.rounds, options.seconds / 2)
    for name, (plain, program, _) in ways.items():
        base, profiled, reach = outcomes[str(plain)], outcomes[name], _reach(program)
        table.add(
            workload.name,
            name,
            spread(_ratios(outcomes[str(program)], base)) if program != plain else "the plain build",
            spread(_ratios(profiled, base)),
            _share(reach.counted, reach),
            "none" if name == "patched" else _share(reach.timeable, reach),
            f"{profiled.calls:,}",
            holds=len(base.results | profiled.results) == 1,
        )


def _three_ways(options: Namespace) -> bool:
    table = Table(
        "Program", "Way in", "Without FLIP", "Under FLIP", "Counted", "Can be timed", "Calls counted"
    )
    for name in ("lua", "voro"):
        _add_ways(table, WORKLOADS[name], options)
    return table.show(
        f"Ratios of CPU time to a plain build by the same compiler, at a target of 3%: median and range of "
        f"{options.rounds} rounds. GCC built the patched binaries. A row holds if the results are the same."
    )


PARTS: dict[str, Callable[[Namespace], bool]] = {
    "debian": _debian_programs,
    "callgrind": lambda options: _against_callgrind(),
    "ways": _three_ways,
}


def run(options: Namespace) -> bool:
    verdicts = [PARTS[name](options) for name in options.parts]
    return all(verdicts)
