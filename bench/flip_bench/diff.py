"""Whether `flip diff --fail-above 5%` finds planted regressions of 10%, and passes reruns of one binary."""

import itertools
import json
import subprocess
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from .places import REPOSITORY
from .runs import Run, scratch, under_flip
from .table import Table
from .tools import call, check_status, flip, progress
from .workloads import WORKLOADS

SOURCE = REPOSITORY / "tests/e2e/programs/compared.c"
ROUNDS_PER_SECOND = 1800
# The flag, the function that must fail, and how many times as long a run is. Time needs longer than counts.
PLANTED = {
    "more calls": ("-DMORE_CALLS=10", "lookup", 1),
    "more work per call": ("-DMORE_WORK=10", "solve", 5),
}
REAL_PROGRAMS = ("voro", "lj")


def _failures(before: Path, after: Path) -> list[str]:
    command: list[str | Path] = [flip(), "diff", before, after, "--fail-above", "5%", "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 1:
        check_status(command, done.returncode, done.stderr)
    return [f["name"] for f in json.loads(done.stdout)["functions"] if f["calls_fail"] or f["time_fails"]]


def _add_row(table: Table, *cells: str, pairs: Iterable[tuple[Path, Path]], expected: list[str]) -> None:
    results = [_failures(*pair) for pair in pairs]
    for wrong in (result for result in results if result != expected):
        progress(f"{' '.join(cells)}: expected {expected} to fail, but found {wrong}")
    right = results.count(expected)
    table.add(*cells, f"{right} of {len(results)}", holds=right == len(results))


def _small_profiles(parent: Path, flags: list[str], runs: int, seconds: float) -> list[Path]:
    program = parent / f"compared{''.join(flags)}"
    call(flip(), "cc", "clang-19", "-O2", "-fno-optimize-sibling-calls", *flags, SOURCE, "-o", program)
    rounds = f"ROUNDS={max(1, round(seconds * ROUNDS_PER_SECOND))}"
    return [Run(parent, ["env", rounds, *under_flip("3%"), program]).finish().profile for _ in range(runs)]


def run(options: Namespace) -> bool:
    table = Table("Program", "Second run", "Right verdicts")
    with scratch() as parent:
        base = _small_profiles(parent, [], options.rounds + 1, options.seconds)
        _add_row(table, SOURCE.name, "the same binary", pairs=itertools.pairwise(base), expected=[])
        for name, (flag, function, length) in PLANTED.items():
            count, seconds = max(1, options.rounds // 4), length * options.seconds
            before = _small_profiles(parent, [], count, seconds)
            after = _small_profiles(parent, [flag], count, seconds)
            planted = zip(before, after, strict=True)
            _add_row(table, SOURCE.name, f"10% {name}, {seconds:g} s", pairs=planted, expected=[function])
        for name in REAL_PROGRAMS:
            progress(name)
            workload = WORKLOADS[name]
            command = [*under_flip("3%"), workload.recipe.sleds()]
            runs = [
                Run.of(workload, options.seconds, parent, command).finish() for _ in range(options.rounds + 1)
            ]
            pairs = itertools.pairwise(one.profile for one in runs)
            _add_row(table, name, "the same binary", pairs=pairs, expected=[])
    return table.show(
        f"Runs of about {options.seconds:g} s, one after the other, so that the machine drifts. "
        "A verdict is right if the planted function fails, and no other."
    )
