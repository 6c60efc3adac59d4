"""Time and memory of merging a generated job of many ranks (bench/programs/many_ranks.cc)."""

import json
import os
import time
from argparse import Namespace
from pathlib import Path
from statistics import median

from .runs import Run, scratch
from .table import Table, spread
from .tools import BenchError, call, flip, own_program

NODES = 5000
TIME_LIMIT_S = 20
MEMORY_LIMIT_MIB = 1024
# For ten times the ranks. Starting and printing take the same time in both, and noise does the rest.
LEAST_RATIO, MOST_RATIO = 7, 13


def _merge(profile: Path, ranks: int) -> tuple[float, float]:
    """Returns the wall time in seconds and the peak memory in MiB."""
    run = Run(profile.parent, [flip(), "report", profile, "--mpi", "--format", "json"])
    begin = time.monotonic()
    run.finish()
    seconds = time.monotonic() - begin
    report = json.loads(run.stdout())
    if report["ranks"] != ranks or not report["complete"]:
        raise BenchError(f"the report should be complete and have {ranks:,} ranks")
    return seconds, run.resident_kib / 1024


def run(options: Namespace) -> bool:
    many, few = options.ranks, max(round(options.ranks / 10), 1)
    with scratch() as parent:
        profiles = {ranks: parent / f"{ranks}.flip" for ranks in (few, many)}
        for ranks, profile in profiles.items():
            call(own_program("many_ranks"), profile, str(ranks), str(NODES), str(options.functions))
        gigabytes = sum(file.stat().st_size for file in profiles[many].iterdir()) / 1e9
        os.sync()  # Writing the files back would otherwise compete with the merge.
        rounds = [(_merge(profiles[few], few), _merge(profiles[many], many)) for _ in range(options.rounds)]

    few_s = [small[0] for small, _ in rounds]
    many_s = [large[0] for _, large in rounds]
    many_mib = [large[1] for _, large in rounds]
    ratios = [large / small for small, large in zip(few_s, many_s, strict=True)]
    table = Table("Figure", "Measured", "Limit")
    table.add(f"Merging {few:,} ranks, s", spread(few_s, 2), "")
    table.add(
        f"Merging {many:,} ranks, s",
        spread(many_s, 2),
        f"{TIME_LIMIT_S}",
        holds=median(many_s) < TIME_LIMIT_S,
    )
    table.add(
        "Ratio of these times",
        spread(ratios, 1),
        f"{LEAST_RATIO} to {MOST_RATIO}",
        holds=LEAST_RATIO <= median(ratios) <= MOST_RATIO,
    )
    table.add(
        f"Peak memory for {many:,} ranks, MiB",
        spread(many_mib, 0),
        f"{MEMORY_LIMIT_MIB}",
        holds=max(many_mib) < MEMORY_LIMIT_MIB,
    )
    return table.show(
        f"Median and range of {options.rounds} rounds, in wall time. Each rank has {NODES:,} tree nodes of "
        f"{options.functions:,} functions. The larger profile holds {gigabytes:.1f} GB and was just written."
    )
