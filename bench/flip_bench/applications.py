"""The slowdown of programs with MPI, OpenMP and Fortran at the default target, and their results."""

from argparse import Namespace
from statistics import median

from .application_workloads import APPLICATIONS, Application
from .profiles import read_profile
from .runs import Run, on_own_cores, run_in_turns, run_together, scratch, under_flip
from .table import Table, spread
from .tools import progress

TARGET = 0.03
SLOWDOWN_MARGIN = 0.01


def seconds_of(runs: list[Run], is_parallel: bool) -> list[float]:
    if is_parallel:
        return run_in_turns(runs)
    on_own_cores(run_together, [runs], jobs=1)
    return [run.cpu_seconds for run in runs]


def _add_row(table: Table, name: str, application: Application, options: Namespace) -> None:
    workload = application.workload
    program = workload.recipe.sleds(application.compilers)
    commands = [[*application.launcher, *prefix, program] for prefix in ([], [], under_flip(f"{TARGET:.0%}"))]
    noise, slowdowns, estimates = [], [], []
    expected: set[str] = set()
    results: set[str] = set()
    for number in range(options.rounds):
        progress(f"{name}: round {number + 1} of {options.rounds}")
        with scratch() as parent:
            runs = [Run.of(workload, options.seconds, parent, command) for command in commands]
            base, again, profiled = seconds_of(runs, application.is_parallel)
            noise.append(again / base)
            slowdowns.append(2 * profiled / (base + again))
            estimates.append(1 + read_profile(runs[-1].profile).estimated_overhead)
            *unprofiled, result = (workload.result(run.folder, run.stdout()) for run in runs)
            expected.update(unprofiled)
            results.add(result)
    same = "vary without FLIP too" if len(expected) > 1 else "same" if results == expected else "differ"
    holds = median(slowdowns) <= 1 + TARGET + SLOWDOWN_MARGIN and same != "differ"
    table.add(name, spread(noise), spread(slowdowns), spread(estimates), same, holds=holds)


def run(options: Namespace) -> bool:
    applications = {name: APPLICATIONS[name] for name in options.programs}
    for application in applications.values():
        application.workload.recipe.sleds(application.compilers)
    table = Table("Program", "No FLIP again", "Under FLIP", "FLIP's estimate", "Results")
    for name, application in applications.items():
        _add_row(table, name, application, options)
    return table.show(
        f"Ratios to the same binary without FLIP: median and range of {options.rounds} rounds. Serial runs "
        "share one core and compare CPU time; parallel ones take turns on all cores and compare wall time. "
        "A row holds at up to the target of 3% plus one point, with the same results."
    )
