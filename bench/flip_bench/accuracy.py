"""FLIP's shares of running time against those that perf samples in the same binary without FLIP."""

import math
import re
from argparse import Namespace
from dataclasses import dataclass, field

from .application_workloads import Application
from .peers import PROGRAMS
from .readings import HEAVIEST, PERF_RECORD, Reading, read_flip, read_perf
from .runs import Run, on_own_cores, run_together, scratch, under_flip
from .table import Table
from .tools import Command, progress

MARGIN_POINTS = 2
# FLIP books all that happens below an MPI call to its wrapper, and perf cannot tell who has called libc.
MPI_WRAPPERS = "all of libflip-mpi"
BELOW_MPI = re.compile(r"all of (libflip-mpi|libmpi|libopen-|mca_|libpmix|libhwloc|libevent|libc\.|ld-linux)")


@dataclass
class Findings:
    flip: Reading
    perf: Reading
    perf_runs: list[Reading] = field(default_factory=list)

    def perf_noise(self, name: str) -> float:
        """Two standard deviations of perf's share, from the scatter of its runs."""
        mean, runs = self.perf.percent(name), len(self.perf_runs)
        variance = sum((run.percent(name) - mean) ** 2 for run in self.perf_runs) / (runs - 1)
        return 2 * math.sqrt(variance / runs)


def _join_mpi(reading: Reading) -> None:
    for name in [name for name in reading.self_time if BELOW_MPI.match(name)]:
        reading.self_time["MPI, libc and the loader"] += reading.self_time.pop(name)


def _measure(program: Application, options: Namespace) -> Findings:
    workload = program.workload
    executable = workload.recipe.sleds(program.compilers)
    findings = Findings(Reading(executable), Reading(executable))
    prefixes: list[Command] = [under_flip(options.target), PERF_RECORD, PERF_RECORD]
    for number in range(options.rounds):
        progress(f"{workload.name}: round {number + 1} of {options.rounds}")
        with scratch() as parent:
            profiled, *sampled = runs = [
                Run.of(workload, options.seconds, parent, [*program.launcher, *prefix, executable])
                for prefix in prefixes
            ]
            run_together(runs)
            read_flip(profiled.folder, findings.flip)
            for run in sampled:
                findings.perf_runs.append(Reading(executable))
                read_perf(run.folder, findings.perf_runs[-1])
                findings.perf.self_time += findings.perf_runs[-1].self_time
    if any(name.startswith(MPI_WRAPPERS) for name in findings.flip.self_time):
        for reading in (findings.flip, findings.perf, *findings.perf_runs):
            _join_mpi(reading)
    return findings


def run(options: Namespace) -> bool:
    programs = [PROGRAMS[name] for name in options.programs]
    for program in programs:
        program.workload.recipe.sleds(program.compilers)
    results = on_own_cores(lambda program: _measure(program, options), programs, options.jobs)

    table = Table("Program", "Function", "perf, %", "perf's noise", "FLIP, %", "Difference, points")
    for label, found in zip(options.programs, results, strict=True):
        for name in dict.fromkeys(found.perf.heaviest() + found.flip.heaviest()):
            perf, flip, noise = found.perf.percent(name), found.flip.percent(name), found.perf_noise(name)
            cells = [f"`{name.split('(')[0] or name}`", f"{perf:.1f}", f"±{noise:.1f}", f"{flip:.1f}"]
            table.add(label, *cells, f"{flip - perf:+.1f}", holds=abs(flip - perf) <= MARGIN_POINTS + noise)
    return table.show(
        f"Shares of running time of each tool's {HEAVIEST} heaviest functions, with FLIP at target "
        f"{options.target}. Both book the kernel's time to the function that entered it. A row holds if they "
        f"are within {MARGIN_POINTS} points beyond perf's noise, which is two standard errors of its "
        f"{2 * options.rounds} runs."
    )
