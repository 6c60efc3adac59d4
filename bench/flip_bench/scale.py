"""Start-up, memory and report time on generated programs (bench/programs/scale.cc)."""

import time
from argparse import Namespace
from pathlib import Path
from statistics import median

from .places import LIBFLIP
from .runs import Run, scratch, under_flip
from .table import Table, spread
from .tools import BenchError, Command, call, flip, own_program

FEW, MANY = 300, 100_000  # Functions in the two programs.
STARTUP_LIMIT_MS = 100
THREADS = 32
THREAD_LIMIT_KIB = 256
THREAD_LIMIT_BYTES_PER_FUNCTION = 16
# Samples keep finding rare call paths for a while, and the allocator takes memory in steps.
GROWTH_LIMIT_KIB = 256
TREE_NODES = 1_000_000
REPORT_LIMIT_S = 2


def _program(functions: int) -> Path:
    return own_program(f"scale_{functions}")


def _add(table: Table, label: str, values: list[float], limit: float, digits: int) -> None:
    table.add(label, spread(values, digits), f"{limit:.0f}", holds=median(values) <= limit)


def _startup(table: Table, parent: Path, options: Namespace) -> None:
    def ms_to_main(prefix: Command) -> float:
        run = Run(parent, [*prefix, _program(MANY), "start"])
        begin = time.monotonic_ns()
        run.finish()
        return (int(run.stdout()) - begin) / 1e6

    prefixes: dict[str, Command] = {
        "`LD_PRELOAD`": ["env", f"LD_PRELOAD={LIBFLIP}"],
        "`flip run`": under_flip("3%"),
    }
    for name, prefix in prefixes.items():
        added = [ms_to_main(prefix) - ms_to_main([]) for _ in range(options.rounds)]
        _add(table, f"Time added before `main`, {MANY:,} functions, {name}, ms", added, STARTUP_LIMIT_MS, 1)


def _threads(table: Table, parent: Path, options: Namespace) -> None:
    def kib_per_thread(prefix: Command, functions: int) -> float:
        return (
            int(Run(parent, [*prefix, _program(functions), "threads", str(THREADS)]).finish().stdout())
            / THREADS
        )

    # The limit leaves out the tree, which is next to nothing in these two cases.
    for functions, target in [(FEW, "3%"), (MANY, "0")]:
        prefix = ["env", "FLIP_SNAPSHOT_INTERVAL=off", *under_flip(target)]
        added = [
            kib_per_thread(prefix, functions) - kib_per_thread([], functions) for _ in range(options.rounds)
        ]
        limit = THREAD_LIMIT_KIB + THREAD_LIMIT_BYTES_PER_FUNCTION * functions / 1024
        label = f"Resident memory added to a thread that calls {functions:,} functions, target {target}, KiB"
        _add(table, label, added, limit, 0)


def _growth(table: Table, parent: Path, options: Namespace) -> None:
    early, late = options.seconds, 4 * options.seconds
    prefix = ["env", "FLIP_SNAPSHOT_INTERVAL=0.2", *under_flip("3%")]
    command = [*prefix, _program(FEW), "growth", str(early), str(late)]
    runs = [Run(parent, command).finish() for _ in range(options.rounds)]
    label = f"Growth of peak memory from second {early:g} to second {late:g}, with snapshots, KiB"
    _add(table, label, [float(run.stdout()) for run in runs], GROWTH_LIMIT_KIB, 0)


def _reports(table: Table, parent: Path, options: Namespace) -> None:
    profile = Run(parent, [*under_flip("off"), _program(FEW), "tree", "100"]).finish().profile
    nodes = call(flip(), "report", profile, "--tree", "--format", "csv").count("\n") - 1
    if nodes < TREE_NODES:
        raise BenchError(f"the profile has {nodes:,} tree nodes and should have over {TREE_NODES:,}")

    def seconds(arguments: str) -> float:
        begin = time.monotonic()
        call(flip(), "report", profile, *arguments.split(), "-o", parent / "report")
        return time.monotonic() - begin

    for arguments in ["--format text", "--tree", "--format json", "--tree --format json"]:
        times = [seconds(arguments) for _ in range(options.rounds)]
        _add(table, f"`flip report {arguments}` on {nodes:,} tree nodes, s", times, REPORT_LIMIT_S, 2)


PARTS = {"startup": _startup, "threads": _threads, "growth": _growth, "reports": _reports}


def run(options: Namespace) -> bool:
    table = Table("Figure", "Measured", "Limit")
    for part in options.parts:
        with scratch() as parent:
            PARTS[part](table, parent, options)
    return table.show(f"Median and range of {options.rounds} rounds. Times are wall time.")
