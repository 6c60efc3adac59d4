"""The slowdown of programs with MPI, OpenMP and Fortran at the default target, and their results."""

from argparse import Namespace
from statistics import median

from .application_workloads import APPLICATIONS, Application
from .paired import SLOWDOWN_MARGIN, TARGET, paired_rounds
from .profiles import read_profile
from .runs import under_flip
from .table import Table, spread


def _add_row(table: Table, name: str, application: Application, options: Namespace) -> None:
    noise, slowdowns, estimates = [], [], []
    expected: set[str] = set()
    results: set[str] = set()
    prefixes = [under_flip(f"{TARGET:.0%}")]
    for each in paired_rounds(name, application, prefixes, options.rounds, options.seconds):
        (profiled,) = each.outcomes
        noise.append(each.noise)
        slowdowns.append(profiled.slowdown)
        estimates.append(1 + read_profile(profiled.run.profile).estimated_overhead)
        expected |= each.expected
        results.add(profiled.result)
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
