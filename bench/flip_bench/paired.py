"""One application under FLIP, beside two runs without it."""

from collections.abc import Iterator
from dataclasses import dataclass

from .application_workloads import Application
from .runs import Run, on_own_cores, run_in_turns, run_together, scratch
from .tools import Command, progress

TARGET = 0.03
SLOWDOWN_MARGIN = 0.01  # By which a slowdown may exceed its target.


@dataclass(frozen=True)
class Outcome:
    run: Run
    seconds: float
    slowdown: float
    result: str


@dataclass(frozen=True)
class Round:
    noise: float
    expected: set[str]  # The results without FLIP.
    outcomes: list[Outcome]  # One for each prefix.


def _seconds_of(runs: list[Run], is_parallel: bool) -> list[float]:
    if is_parallel:
        return run_in_turns(runs)
    on_own_cores(run_together, [runs], jobs=1)
    return [run.cpu_seconds for run in runs]


def paired_rounds(
    name: str, application: Application, prefixes: list[Command], rounds: int, seconds: float
) -> Iterator[Round]:
    """A round's files last until the next round is asked for."""
    workload = application.workload
    program = workload.recipe.sleds(application.compilers)
    commands = [[*application.launcher, *prefix, program] for prefix in ([], [], *prefixes)]
    for number in range(rounds):
        progress(f"{name}: round {number + 1} of {rounds}")
        with scratch() as parent:
            runs = [Run.of(workload, seconds, parent, command) for command in commands]
            base, again, *times = _seconds_of(runs, application.is_parallel)
            results = [workload.result(run.folder, run.stdout()) for run in runs]
            outcomes = [
                Outcome(run, time, 2 * time / (base + again), result)
                for run, time, result in zip(runs[2:], times, results[2:], strict=True)
            ]
            yield Round(again / base, set(results[:2]), outcomes)
