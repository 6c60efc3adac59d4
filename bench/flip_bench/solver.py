"""How close `flip select` comes to its upper bound on real programs, and its time on a generated one."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from .runs import Run, scratch, under_flip
from .table import Table
from .tools import call, flip, own_program
from .workloads import WORKLOADS

TARGETS = [2, 5, 10, 25]
GAP_LIMIT = 0.01
SHAPES = ["layers", "tangle", "hubs"]
TIME_LIMIT_S = 5
MEMORY_LIMIT_MIB = 1024


def _select(profile: Path, target: int, strategy: str) -> dict[str, Any]:
    # With this tool only recorded calls cost anything, so every target is within reach.
    options = ["--tool", "xray", "--cost-ns", "100", "--target", f"{target}%", "--strategy", strategy]
    summary: dict[str, Any] = json.loads(call(flip(), "select", profile, *options, "--format", "json"))
    return summary


def _real_programs(options: Namespace) -> bool:
    table = Table("Program", "Target", "Greedy coverage", "Coverage", "Upper bound")
    for name in options.programs:
        workload = WORKLOADS[name]
        with scratch() as parent:
            command = [*under_flip("3%"), workload.recipe.sleds()]
            profile = Run.of(workload, options.seconds, parent, command).finish().profile
            for target in TARGETS:
                best, greedy = (_select(profile, target, strategy) for strategy in ("best", "greedy"))
                shares = (greedy["coverage"], best["coverage"], best["upper_bound"])
                holds = best["gap"] <= GAP_LIMIT and best["coverage"] >= greedy["coverage"]
                table.add(name, f"{target}%", *(f"{share:.2%}" for share in shares), holds=holds)
    return table.show("Coverage must reach the greedy one, and be within 1% of its upper bound.")


def _generated_programs() -> bool:
    table = Table("Graph", "Target", "Seconds", "MiB", "Coverage", "Upper bound")
    for shape in SHAPES:
        for target in TARGETS:
            seconds, kib, *shares = map(float, call(own_program("select_scale"), shape, str(target)).split())
            cells = (f"{seconds:.2f}", f"{kib / 1024:.0f}", *(f"{share:.2%}" for share in shares))
            table.add(
                shape, f"{target}%", *cells, holds=seconds < TIME_LIMIT_S and kib / 1024 < MEMORY_LIMIT_MIB
            )
    return table.show("100,000 functions and a million edges must take under five seconds and 1 GiB.")


def run(options: Namespace) -> bool:
    close_enough = _real_programs(options)
    print()
    return _generated_programs() and close_enough
