"""How FLIP's time and memory grow with ten times the functions, threads, tree nodes or run length."""

from argparse import Namespace
from statistics import median

from .runs import Run, on_own_cores, run_together, scratch, under_flip, with_peak_memory
from .table import Table, spread
from .tools import Command, own_program

# Linear growth gives at most 10. A fifth more allows for larger tables missing the cache, and for noise.
LINEAR = 12
FLAT_KIB = 256  # The allocator takes memory in steps.

# The overhead target, and a small and a large command of bench/programs/scale.cc.
CASES = {
    "10,000 to 100,000 functions": ("3%", "scale_10000 rounds 1", "scale_100000 rounds 1"),
    "400 to 4,000 live threads": ("3%", "scale_300 threads 400", "scale_300 threads 4000"),
    "100,000 to a million tree nodes": ("off", "scale_300 tree 10", "scale_300 tree 100"),
    "run length": ("3%", "scale_300 rounds 300000", "scale_300 rounds 3000000"),
}


def _cost(target: str, arguments: str) -> tuple[float, int]:
    """CPU seconds under FLIP, and the KiB that it adds."""
    name, *rest = arguments.split()
    command: Command = [own_program(name), *rest]
    with scratch() as parent:
        runs = [Run(parent, with_peak_memory([*prefix, *command])) for prefix in ([], under_flip(target))]
        run_together(runs)
        return runs[1].cpu_seconds, runs[1].peak_kib() - runs[0].peak_kib()


def _measure(options: Namespace) -> bool:
    table = Table("Ten times as much", "CPU time under FLIP, ratio", "Memory that FLIP adds, MiB")
    for name, (target, *commands) in CASES.items():
        rounds = [[_cost(target, command) for command in commands] for _ in range(options.rounds)]
        times = [large[0] / small[0] for small, large in rounds]
        small_kib, large_kib = (median(kib for _, kib in size) for size in zip(*rounds, strict=True))
        limit_kib = small_kib + FLAT_KIB if name == "run length" else small_kib * LINEAR
        memory = f"{small_kib / 1024:.1f} to {large_kib / 1024:.1f}"
        table.add(name, spread(times, 1), memory, holds=median(times) <= LINEAR and large_kib <= limit_kib)
    return table.show(
        f"Median and range of {options.rounds} rounds. A row holds at up to {LINEAR} times the time and "
        f"memory; with run length, memory may grow by {FLAT_KIB} KiB."
    )


def run(options: Namespace) -> bool:
    return all(on_own_cores(_measure, [options], jobs=1))
