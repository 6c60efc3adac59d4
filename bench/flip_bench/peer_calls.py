"""What timing one call of an empty function costs with FLIP, XRay's modes and uftrace."""

from argparse import Namespace
from statistics import median

from .places import BENCH
from .recipes import CLANG, XRAY_LINK
from .runs import Run, on_own_cores, run_together, scratch, under_flip
from .table import Table, spread
from .tools import Command, call, flip
from .variants import UFTRACE, UFTRACE_RECORD, XRAY_MODES

CALLS = 10_000_000


def _measure(options: Namespace) -> bool:
    with scratch() as parent:
        source: Command = ["-O2", BENCH / "programs/empty_calls.c"]
        call(CLANG.c, *source, "-o", parent / "plain")
        call(CLANG.c, *source, "-pg", "-o", parent / "gprof")
        call(flip(), "cc", CLANG.c, *source, "-c", "-o", parent / "sleds.o")
        call(CLANG.c, parent / "sleds.o", "-o", parent / "sleds")
        call(CLANG.cxx, "-fxray-instrument", *XRAY_LINK, parent / "sleds.o", "-o", parent / "xray")
        commands: dict[str, Command] = {"FLIP": [*under_flip("off"), parent / "sleds"]}
        for name, mode in XRAY_MODES.items():
            commands[name] = ["env", f"XRAY_MODE=xray-{mode}", parent / "xray"]
        commands[UFTRACE] = [*UFTRACE_RECORD, parent / "gprof"]
        costs: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(options.rounds):
            with scratch() as folder:
                plain = Run(folder, [parent / "plain", str(CALLS)])
                runs = {name: Run(folder, [*command, str(CALLS)]) for name, command in commands.items()}
                run_together([plain, *runs.values()])
                for name, each in runs.items():
                    costs[name].append((each.cpu_seconds - plain.cpu_seconds) / CALLS * 1e9)
    table = Table("Tool", "Added to a call, ns")
    for name, values in costs.items():
        dearer = None if name == "FLIP" else median(values) > median(costs["FLIP"])
        table.add(name, spread(values, 0), holds=dearer)
    return table.show(
        f"CPU time of {CALLS:,} calls, start-up included: median and range of {options.rounds} rounds on one "
        "core. A row holds if FLIP is cheaper."
    )


def run(options: Namespace) -> bool:
    return all(on_own_cores(_measure, [options], jobs=1))
