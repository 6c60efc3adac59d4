"""The filters of `flip select` under the real Score-P on PATH: slowdown, visits and coverage."""

import json
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from . import scorep
from .recipes import GCC, Recipe
from .runs import Run, on_own_cores, run_together, scratch, under_flip
from .table import Table, spread
from .tools import BenchError, Command, call, flip, progress
from .workloads import WORKLOADS, Workload

KINDS = ["run-time", "compile-time"]
SLOWDOWN_MARGIN = 0.02
VISITS_MARGIN = 0.01
UNFILTERED_SECONDS = 0.5

Summary = dict[str, Any]


@dataclass
class Trial:
    """One filter for one workload."""

    label: str
    summary: Summary
    command: Command
    slowdowns: list[float] = field(default_factory=list)
    visits: int = 0

    def key(self) -> tuple[str, ...]:
        """Where no target is within reach, several targets get one filter."""
        return (self.label, *self.summary["selected"])


class Subject:
    """A workload with what `flip select` needs to know about it."""

    def __init__(self, workload: Workload, seconds: float, parent: Path, calibration: Path) -> None:
        self.workload = workload
        self.trials: list[Trial] = []
        self.noise: list[float] = []
        self.drift: list[float] = []
        self.plain_seconds = 0.0  # While it was profiled.
        self.seconds = seconds
        self.parent = parent
        self.calibration = calibration
        self.inputs: list[str | Path] = []

    def profile(self) -> None:
        compilers, recipe = scorep.compilers(), self.workload.recipe
        profiled, plain = self.run([*under_flip("3%"), recipe.sleds(compilers)], [recipe.plain(compilers)])
        self.plain_seconds = plain.cpu_seconds
        self.inputs = [profiled.profile]
        if compilers == GCC:
            self.inputs += ["--survey", self.run([*under_flip("0"), recipe.survey(compilers)])[0].profile]

    def run(self, *commands: Command, seconds: float | None = None) -> list[Run]:
        runs = [Run.of(self.workload, seconds or self.seconds, self.parent, command) for command in commands]
        run_together(runs)
        return runs

    def select(self, *options: str | Path) -> Summary:
        command: Command = [flip(), "select", *self.inputs, "--calibration", self.calibration, *options]
        summary: Summary = json.loads(call(*command, "--format", "json"))
        return summary

    def add_run_time_filters(self, targets: Sequence[float]) -> None:
        program = scorep.with_hooks(self.workload.recipe)
        for target in targets:
            path = self.parent / f"{self.workload.name}-{target:g}.filter"
            summary = self.select("--target", f"{target:g}%", "--allow-gaps", "-o", path)
            self.trials.append(Trial("run time", summary, scorep.under_scorep(program, path)))

    def measure(self, rounds: int) -> None:
        plain = [self.workload.recipe.plain(scorep.compilers())]
        for number in range(rounds):
            progress(f"{self.workload.name}: round {number + 1} of {rounds}")
            filters = {trial.key(): trial.command for trial in self.trials}
            base, again, *filtered = self.run(plain, plain, *filters.values())
            self.drift.append(base.cpu_seconds / self.plain_seconds)
            self.noise.append(again.cpu_seconds / base.cpu_seconds)
            runs = dict(zip(filters, filtered, strict=True))
            for trial in self.trials:
                run = runs[trial.key()]
                trial.slowdowns.append(2 * run.cpu_seconds / (base.cpu_seconds + again.cpu_seconds))
                trial.visits = scorep.recorded_visits(run.folder)


def _add_compile_time_filters(recipe: Recipe, subjects: list[Subject], targets: Sequence[float]) -> None:
    """One build serves all inputs of a program. A long build is made only for the hardest target."""
    first, *others = subjects
    for target in targets if recipe.builds_quickly else [min(targets)]:
        path = first.parent / f"{recipe.name}-compile-{target:g}.filter"
        tool = ["--tool", "scorep-compile", "--target", f"{target:g}%"]
        first.select(*(word for other in others for word in other.inputs), *tool, "--allow-gaps", "-o", path)
        command = scorep.under_scorep(scorep.with_compile_time_filter(recipe, path))
        for subject in subjects:
            subject.trials.append(Trial("compile time", subject.select(*tool, "--evaluate", path), command))


def _show_slowdowns(subjects: list[Subject], rounds: int) -> bool:
    table = Table(
        "Program", "Filter", "Target", "Predicted", "Measured", "Predicted visits", "Visits", "Coverage"
    )
    for subject in subjects:
        table.add(subject.workload.name, "plain again", "", "", spread(subject.noise), "", "", "")
        table.add(subject.workload.name, "plain, against earlier", "", "", spread(subject.drift), "", "", "")
        for trial in subject.trials:
            summary, overhead = trial.summary, median(trial.slowdowns) - 1
            holds = abs(summary["visits"] - trial.visits) <= VISITS_MARGIN * trial.visits
            target = f"{summary['target']:.0%}"
            if summary["reachable"]:
                holds &= overhead <= summary["target"] + SLOWDOWN_MARGIN
                holds &= abs(overhead - summary["predicted_overhead"]) <= SLOWDOWN_MARGIN
            else:
                target += ", out of reach"
                holds &= overhead >= summary["target"] - SLOWDOWN_MARGIN
            slowdowns = (f"{1 + summary['predicted_overhead']:.3f}", spread(trial.slowdowns))
            figures = (f"{summary['visits']:,}", f"{trial.visits:,}", f"{summary['coverage']:.1%}")
            table.add(subject.workload.name, trial.label, target, *slowdowns, *figures, holds=holds)
    return table.show(
        f"Ratios of CPU time to a plain build: median and range of {rounds} rounds, all variants at a time "
        'on one core. "Plain again" is the noise floor, and "against earlier" the change in the speed of the '
        "machine since the profile. A row holds if the slowdown is at most the target plus two points and "
        "within two points of the prediction, or the target was rightly called out of reach; and the visits "
        "are within 1%."
    )


def _baseline(subject: Subject) -> Summary | None:
    """None if Score-P aborts without a filter, as it does at Lua's longjmp."""
    program = scorep.with_hooks(subject.workload.recipe)
    try:
        (unfiltered,) = subject.run(scorep.under_scorep(program), seconds=UNFILTERED_SECONDS)
    except BenchError as error:
        if "Inconsistent profile" not in str(error):
            raise
        return None
    return subject.select("--evaluate", scorep.generate_filter(unfiltered.folder))


def _show_coverage(subjects: list[Subject]) -> bool:
    table = Table("Program", "Overhead", "scorep-score -g", "Greedy", "FLIP", "Without gaps")
    for subject in subjects:
        baseline = _baseline(subject)
        if baseline is None:
            table.add(subject.workload.name, "", "Score-P aborts", "", "", "")
            continue
        target = ["--target", f"{100 * baseline['predicted_overhead']:.9f}%"]
        greedy, best, gapless = (
            subject.select(*target, *options)["coverage"]
            for options in (("--allow-gaps", "--strategy", "greedy"), ("--allow-gaps",), ())
        )
        shares = (f"{share:.3%}" for share in (baseline["coverage"], greedy, best, gapless))
        holds = best >= max(baseline["coverage"], greedy)
        table.add(subject.workload.name, f"{baseline['predicted_overhead']:.1%}", *shares, holds=holds)
    return table.show("Coverage at the predicted overhead of scorep-score's filter, which may leave gaps.")


def run(options: Namespace) -> bool:
    if not scorep.is_installed():
        print("Skipped: there is no scorep on PATH.")
        return True
    compilers = scorep.compilers()
    workloads = [WORKLOADS[name] for name in options.programs]
    recipes = dict.fromkeys(workload.recipe for workload in workloads)
    for recipe in recipes:
        recipe.plain(compilers)
        recipe.sleds(compilers)
        scorep.with_hooks(recipe)
        if compilers == GCC:
            recipe.survey(compilers)
    with scratch() as parent:
        calibration = parent / "costs.json"
        progress(call(flip(), "calibrate", "-o", calibration, *scorep.WRAPPER, compilers.cxx))
        subjects = [Subject(workload, options.seconds, parent, calibration) for workload in workloads]
        on_own_cores(Subject.profile, subjects, options.jobs)
        if "run-time" in options.filters:
            for subject in subjects:
                subject.add_run_time_filters(options.targets)
        if "compile-time" in options.filters and compilers == GCC:
            for recipe in recipes:
                alike = [subject for subject in subjects if subject.workload.recipe is recipe]
                _add_compile_time_filters(recipe, alike, options.targets)
        on_own_cores(lambda subject: subject.measure(options.rounds), subjects, options.jobs)
        slowdowns_hold = _show_slowdowns(subjects, options.rounds)
        print()
        return _show_coverage(subjects) and slowdowns_hold
