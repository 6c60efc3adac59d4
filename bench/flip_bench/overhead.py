"""The slowdown of real programs at each overhead target, beside FLIP's own estimate."""

from argparse import Namespace
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import median

from .paired import SLOWDOWN_MARGIN
from .profiles import read_profile
from .runs import Run, on_own_cores, run_together, scratch, under_flip
from .table import Table, spread
from .tools import Command, progress
from .workloads import WORKLOADS, Workload

ESTIMATE_MARGIN = 0.02

PLAIN, SLEDS, SLEDS_AGAIN, TARGET_0 = "plain", "sleds", "sleds again", "0"
BASES = [SLEDS, TARGET_0, PLAIN]


@dataclass
class Measured:
    """One value a round. Ratios are keyed by variant and base."""

    ratios: dict[tuple[str, str], list[float]] = field(default_factory=lambda: defaultdict(list))
    estimates: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))


def _measure(workload: Workload, targets: list[str], options: Namespace) -> Measured:
    sleds = workload.recipe.sleds()
    commands: dict[str, Command] = {PLAIN: [workload.recipe.plain()], SLEDS: [sleds], SLEDS_AGAIN: [sleds]}
    commands |= {target: [*under_flip(target), sleds] for target in [TARGET_0, *targets]}
    pairs = [(SLEDS_AGAIN, SLEDS), (SLEDS_AGAIN, PLAIN), (TARGET_0, SLEDS), (TARGET_0, PLAIN)]
    pairs += [(target, base) for target in targets for base in BASES]
    groups = [[pair] for pair in pairs] if options.pairs else [pairs]

    measured = Measured()
    for number in range(options.rounds):
        progress(f"{workload.name}: round {number + 1} of {options.rounds}")
        for group in groups:
            with scratch() as parent:
                variants = {variant for pair in group for variant in pair}
                runs = {name: Run.of(workload, options.seconds, parent, commands[name]) for name in variants}
                run_together(runs.values())
                for variant, base in group:
                    measured.ratios[variant, base].append(runs[variant].cpu_seconds / runs[base].cpu_seconds)
                    if base == TARGET_0:
                        # Target 0 counts too.
                        profile = read_profile(runs[variant].profile)
                        estimate = profile.estimated_overhead - profile.counting_overhead
                        measured.estimates[variant].append(1 + estimate)
    return measured


def run(options: Namespace) -> bool:
    workloads = [WORKLOADS[name] for name in options.programs]
    for workload in workloads:
        workload.recipe.plain()
        workload.recipe.sleds()
    targets = {f"{percent:g}%": percent / 100 for percent in options.targets}
    results = on_own_cores(lambda workload: _measure(workload, [*targets], options), workloads, options.jobs)

    table = Table(
        "Program", "Target", "Against no FLIP", "Against target 0", "FLIP's estimate", "Against plain"
    )
    for name, measured in zip(options.programs, results, strict=True):
        ratios = measured.ratios
        for label, variant in [("no FLIP", SLEDS_AGAIN), ("0", TARGET_0)]:
            table.add(name, label, spread(ratios[variant, SLEDS]), "", "", spread(ratios[variant, PLAIN]))
        for label, target in targets.items():
            to_sleds, to_zero, to_plain = (ratios[label, base] for base in BASES)
            estimates = measured.estimates[label]
            within_target = max(median(to_sleds), median(to_zero)) <= 1 + target + SLOWDOWN_MARGIN
            estimate_right = abs(median(estimates) - median(to_zero)) <= ESTIMATE_MARGIN
            cells = map(spread, [to_sleds, to_zero, estimates, to_plain])
            table.add(name, label, *cells, holds=within_target and estimate_right)
    return table.show(
        f"Ratios of CPU time: median and range of {options.rounds} rounds, "
        f"{'two variants' if options.pairs else 'all variants'} at a time on one core. "
        'The "no FLIP" rows compare a binary with itself, which is the noise floor. '
        "A row holds if the first two ratios are at most the target plus one point, "
        "and the estimate, which here leaves out counting, is within two points of the second."
    )
