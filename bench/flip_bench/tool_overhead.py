"""The slowdown of real programs with a tool attached that burns a microsecond for each event."""

from argparse import Namespace
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from .paired import SLOWDOWN_MARGIN
from .places import BENCH, REPOSITORY
from .profiles import read_profile
from .runs import Run, on_own_cores, run_together, scratch, under_flip
from .table import Table, spread
from .tools import Command, call, progress
from .workloads import WORKLOADS, Workload

PROGRAMS = ["lua", "lj", "chain"]

SLEDS, TARGET_0 = "sleds", "0"


@dataclass
class Measured:
    """One value a round, at one target."""

    to_sleds: list[float] = field(default_factory=list)
    to_zero: list[float] = field(default_factory=list)
    estimates: list[float] = field(default_factory=list)
    events: list[int] = field(default_factory=list)
    regions: list[int] = field(default_factory=list)
    unbalanced: int = 0
    same_results: bool = True


def _measure(workload: Workload, tool: Path, targets: list[str], options: Namespace) -> dict[str, Measured]:
    sleds = workload.recipe.sleds()
    commands: dict[str, Command] = {SLEDS: [sleds], TARGET_0: [*under_flip(TARGET_0), sleds]}
    commands |= {target: [*under_flip(target, "--tool", tool), sleds] for target in targets}

    results: dict[str, Measured] = defaultdict(Measured)
    for number in range(options.rounds):
        progress(f"{workload.name}: round {number + 1} of {options.rounds}")
        with scratch() as parent:
            runs = {name: Run.of(workload, options.seconds, parent, commands[name]) for name in commands}
            run_together(runs.values())
            expected = workload.result(runs[SLEDS].folder, runs[SLEDS].stdout())
            for target in targets:
                run, measured = runs[target], results[target]
                events, regions, unbalanced = map(int, (run.folder / "tool.txt").read_text().split())
                measured.to_sleds.append(run.cpu_seconds / runs[SLEDS].cpu_seconds)
                measured.to_zero.append(run.cpu_seconds / runs[TARGET_0].cpu_seconds)
                measured.estimates.append(1 + read_profile(run.profile).estimated_overhead)
                measured.events.append(events)
                measured.regions.append(regions)
                measured.unbalanced += unbalanced
                measured.same_results &= workload.result(run.folder, run.stdout()) == expected
    return results


def run(options: Namespace) -> bool:
    workloads = [WORKLOADS[name] for name in options.programs]
    for workload in workloads:
        workload.recipe.sleds()
    targets = {f"{percent:g}%": percent / 100 for percent in options.targets}
    with scratch() as folder:
        tool = folder / "burning_tool.so"
        source = BENCH / "programs/burning_tool.c"
        call("cc", "-O2", "-shared", "-fPIC", "-I", REPOSITORY / "include", source, "-o", tool)
        results = on_own_cores(
            lambda workload: _measure(workload, tool, [*targets], options), workloads, options.jobs
        )

    ratios = ["Against no FLIP", "Against target 0", "FLIP's estimate"]
    table = Table("Program", "Target", *ratios, "Events", "Functions", "Unbalanced", "Same results")
    for name, by_target in zip(options.programs, results, strict=True):
        for label, target in targets.items():
            measured = by_target[label]
            slowdown = max(median(measured.to_sleds), median(measured.to_zero))
            is_right = min(measured.events) > 0 and measured.unbalanced == 0 and measured.same_results
            table.add(
                name,
                label,
                *map(spread, [measured.to_sleds, measured.to_zero, measured.estimates]),
                *(f"{median(counts):,.0f}" for counts in [measured.events, measured.regions]),
                str(measured.unbalanced),
                "yes" if measured.same_results else "no",
                holds=is_right and slowdown <= 1 + target + SLOWDOWN_MARGIN,
            )
    return table.show(
        f"Ratios of CPU time: median and range of {options.rounds} rounds, "
        "all variants at a time on one core. Events and functions are those that the tool saw. "
        "A row holds if every event was balanced, the results are the program's own, "
        "and the first two ratios are at most the target plus one point."
    )
