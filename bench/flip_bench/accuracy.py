"""FLIP's shares of self time against those that perf samples in the same binary without FLIP."""

import re
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from .profiles import read_profile
from .runs import Run, on_own_cores, run_together, scratch, under_flip
from .table import Table
from .tools import BenchError, call, progress
from .workloads import WORKLOADS, Workload

HEAVIEST = 10
MARGIN_POINTS = 3

# User time only, which needs no privilege.
PERF_RECORD = ["perf", "record", "--quiet", "--no-buildid-cache", "--event=cpu-clock:u", "--freq=999", "--"]

Weight = tuple[str, str, float]  # Module, symbol, and samples or seconds.
Shares = dict[str, float]  # In percent.


def _perf_samples(folder: Path) -> list[Weight]:
    script = call("perf", "script", "--fields=ip,sym,dso", "--no-demangle", cwd=folder)
    samples = re.findall(r"(?m)^\s*[0-9a-f]+ (\S+) \((.*)\)$", script)
    if not samples:
        raise BenchError("perf took no samples; see kernel.perf_event_paranoid")
    return [(Path(module).name, symbol, 1.0) for symbol, module in samples]


def _readable_names(executable: Path) -> dict[str, str]:
    """By symbol. Aliases, of which the two tools may pick different ones, share a name."""
    mangled = call("nm", "--defined-only", "--no-sort", executable).splitlines()
    demangled = call("nm", "--defined-only", "--no-sort", "--demangle", executable).splitlines()
    by_address = {address: name for address, _, name in (line.split(maxsplit=2) for line in demangled)}
    return {symbol: by_address[address] for address, _, symbol in map(str.split, mangled)}


def _shares(weights: Iterable[Weight], executable: Path, names: dict[str, str]) -> Shares:
    """A stripped library has no names that both tools agree on, so each library is one entry."""
    sums: Shares = defaultdict(float)
    for module, symbol, weight in weights:
        sums[names.get(symbol, symbol) if module == executable.name else f"all of {module}"] += weight
    total = sum(sums.values())
    return defaultdict(float, {name: 100 * weight / total for name, weight in sums.items()})


def _measure(workload: Workload, options: Namespace) -> tuple[Shares, Shares]:
    executable = workload.recipe.sleds()
    by_perf: list[Weight] = []
    by_flip: list[Weight] = []
    for number in range(options.rounds):
        progress(f"{workload.name}: round {number + 1} of {options.rounds}")
        with scratch() as parent:
            sampled = Run.of(workload, options.seconds, parent, [*PERF_RECORD, executable])
            profiled = Run.of(workload, options.seconds, parent, [*under_flip(options.target), executable])
            run_together([sampled, profiled])
            by_perf += _perf_samples(sampled.folder)
            by_flip += [(f.module, f.symbol, f.self_s) for f in read_profile(profiled.profile).functions]
    names = _readable_names(executable)
    return _shares(by_perf, executable, names), _shares(by_flip, executable, names)


def _heaviest(shares: Shares) -> list[str]:
    return sorted(shares, key=shares.__getitem__, reverse=True)[:HEAVIEST]


def run(options: Namespace) -> bool:
    workloads = [WORKLOADS[name] for name in options.programs]
    for workload in workloads:
        workload.recipe.sleds()
    results = on_own_cores(lambda workload: _measure(workload, options), workloads, options.jobs)

    table = Table("Program", "Function", "perf, %", "FLIP, %", "Difference, points")
    for program, (perf, flip) in zip(options.programs, results, strict=True):
        for name in dict.fromkeys(_heaviest(perf) + _heaviest(flip)):
            difference = flip[name] - perf[name]
            cells = [f"`{name.split('(')[0] or name}`", f"{perf[name]:.1f}", f"{flip[name]:.1f}"]
            table.add(program, *cells, f"{difference:+.1f}", holds=abs(difference) <= MARGIN_POINTS)
    return table.show(
        f"Shares of self time of each tool's {HEAVIEST} heaviest functions, with FLIP at target "
        f"{options.target}. A row holds if they are within {MARGIN_POINTS} points."
    )
