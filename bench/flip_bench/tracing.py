"""The slowdown of Lua and LAMMPS under `flip run --trace` at the default target, and the traces' size."""

from argparse import Namespace
from statistics import median

from .application_workloads import APPLICATIONS, Application
from .paired import SLOWDOWN_MARGIN, TARGET, paired_rounds
from .profiles import read_profile
from .recipes import CLANG
from .runs import under_flip
from .table import Table, spread
from .workloads import WORKLOADS

SUBJECTS = {
    "lua": Application(WORKLOADS["lua"], CLANG),
    "lammps": Application(WORKLOADS["lj"], CLANG),
    "lammps-2-ranks": APPLICATIONS["lammps-2-ranks"],
}


def _add_row(table: Table, name: str, application: Application, options: Namespace) -> None:
    prefixes = [under_flip(f"{TARGET:.0%}"), under_flip(f"{TARGET:.0%}", "--trace")]
    noise, profiled, traced, estimates, megabytes = [], [], [], [], []
    is_same = True
    for each in paired_rounds(name, application, prefixes, options.rounds, options.seconds):
        with_profile, with_trace = each.outcomes
        noise.append(each.noise)
        profiled.append(with_profile.slowdown)
        traced.append(with_trace.slowdown)
        estimates.append(1 + read_profile(with_trace.run.profile).estimated_overhead)
        size = sum(path.stat().st_size for path in with_trace.run.profile.glob("*.trace"))
        megabytes.append(size / 1e6 / with_trace.seconds)
        is_same &= len({*each.expected, with_profile.result, with_trace.result}) == 1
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
