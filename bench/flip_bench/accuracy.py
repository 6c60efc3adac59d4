"""FLIP's shares of self time against those that perf samples in the same binary without FLIP."""

from argparse import Namespace

from .readings import HEAVIEST, PERF_RECORD, Reading, read_flip, read_perf
from .runs import Run, on_own_cores, run_together, scratch, under_flip
from .table import Table
from .tools import progress
from .workloads import WORKLOADS, Workload

MARGIN_POINTS = 3


def _measure(workload: Workload, options: Namespace) -> tuple[Reading, Reading]:
    executable = workload.recipe.sleds()
    perf, flip = Reading(executable), Reading(executable)
    for number in range(options.rounds):
        progress(f"{workload.name}: round {number + 1} of {options.rounds}")
        with scratch() as parent:
            sampled = Run.of(workload, options.seconds, parent, [*PERF_RECORD, executable])
            profiled = Run.of(workload, options.seconds, parent, [*under_flip(options.target), executable])
            run_together([sampled, profiled])
            read_perf(sampled.folder, perf)
            read_flip(profiled.folder, flip)
    return perf, flip


def run(options: Namespace) -> bool:
    workloads = [WORKLOADS[name] for name in options.programs]
    for workload in workloads:
        workload.recipe.sleds()
    results = on_own_cores(lambda workload: _measure(workload, options), workloads, options.jobs)

    table = Table("Program", "Function", "perf, %", "FLIP, %", "Difference, points")
    for program, (perf, flip) in zip(options.programs, results, strict=True):
        for name in dict.fromkeys(perf.heaviest() + flip.heaviest()):
            difference = flip.percent(name) - perf.percent(name)
            cells = [
                f"`{name.split('(')[0] or name}`",
                f"{perf.percent(name):.1f}",
                f"{flip.percent(name):.1f}",
            ]
            table.add(program, *cells, f"{difference:+.1f}", holds=abs(difference) <= MARGIN_POINTS)
    return table.show(
        f"Shares of self time of each tool's {HEAVIEST} heaviest functions, with FLIP at target "
        f"{options.target}. A row holds if they are within {MARGIN_POINTS} points."
    )
