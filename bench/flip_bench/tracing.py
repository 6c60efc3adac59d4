"""The slowdown of Lua and LAMMPS under `flip run --trace` at the default target, and the traces' size."""

from argparse import Namespace
from statistics import median

from .application_workloads import APPLICATIONS, Application
from .applications import SLOWDOWN_MARGIN, TARGET, seconds_of
from .profiles import read_profile
from .recipes import CLANG
from .runs import Run, scratch, under_flip
from .table import Table, spread
from .tools import Command, progress
from .workloads import WORKLOADS

SUBJECTS = {
    "lua": Application(WORKLOADS["lua"], CLANG),
    "lammps": Application(WORKLOADS["lj"], CLANG),
    "lammps-2-ranks": APPLICATIONS["lammps-2-ranks"],
}


def _add_row(table: Table, name: str, application: Application, options: Namespace) -> None:
    workload = application.workload
    program = workload.recipe.sleds(application.compilers)
    prefixes: list[Command] = [[], [], under_flip(f"{TARGET:.0%}"), under_flip(f"{TARGET:.0%}", "--trace")]
    commands = [[*application.launcher, *prefix, program] for prefix in prefixes]
    noise, profiled, traced, estimates, megabytes = [], [], [], [], []
    is_same = True
    for number in range(options.rounds):
        progress(f"{name}: round {number + 1} of {options.rounds}")
        with scratch() as parent:
            runs = [Run.of(workload, options.seconds, parent, command) for command in commands]
            base, again, with_profile, with_trace = seconds_of(runs, application.is_parallel)
            noise.append(again / base)
            profiled.append(2 * with_profile / (base + again))
            traced.append(2 * with_trace / (base + again))
            estimates.append(1 + read_profile(runs[-1].profile).estimated_overhead)
            size = sum(path.stat().st_size for path in runs[-1].profile.glob("*.trace"))
            megabytes.append(size / 1e6 / with_trace)
            is_same &= len({workload.result(run.folder, run.stdout()) for run in runs}) == 1
    holds = median(traced) <= 1 + TARGET + SLOWDOWN_MARGIN and is_same and min(megabytes) > 0
    figures = map(spread, (noise, profiled, traced, estimates, megabytes))
    table.add(name, *figures, "same" if is_same else "differ", holds=holds)


def run(options: Namespace) -> bool:
    table = Table("Program", "No FLIP again", "Profile", "Trace", "FLIP's estimate", "Trace, MB/s", "Results")
    for name in options.programs:
        _add_row(table, name, SUBJECTS[name], options)
    return table.show(
        f"Ratios to the same binary without FLIP: median and range of {options.rounds} rounds. Serial runs "
        "share one core and compare CPU time, with that of the trace's writer; parallel ones take turns on "
        "all cores and compare wall time. A row holds at up to the target of 3% plus one point, with the "
        "same results."
    )
