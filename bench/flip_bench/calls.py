"""The cost of one call of an empty function in each tier."""

import json
from argparse import Namespace
from collections import defaultdict
from statistics import median

from .profiles import read_profile
from .runs import Run, scratch, under_flip
from .table import Table, spread
from .tools import BenchError, Command, own_program

COUNTED_LIMIT_NS = 0.5
TIMED_LIMIT_RATIO = 1.2
THREADS_LIMIT = 0.1

SUBJECT = "FunctionWithSleds"
FILTER = f"SCOREP_REGION_NAMES_BEGIN\nEXCLUDE {SUBJECT}\nSCOREP_REGION_NAMES_END\n"

Case = tuple[str, int]  # Its name and its threads.
Counters = dict[str, list[float]]  # One value a round.


def _check_tier(run: Run, tier: str) -> None:
    """A figure for a function that was in another tier would mean nothing."""
    counted = (f for f in read_profile(run.profile).functions if f.symbol == SUBJECT and f.calls)
    found = next((function.tier for function in counted), "off")
    if found != tier:
        raise BenchError(f"{SUBJECT} should have been {tier}, but the profile says {found}")


def _measure(options: Namespace) -> dict[Case, Counters]:
    program = own_program("calls")
    flags = ["--benchmark_format=json", f"--benchmark_min_time={options.seconds}"]
    cases: dict[Case, Counters] = defaultdict(lambda: defaultdict(list))
    with scratch() as parent:
        (parent / "off.filter").write_text(FILTER)
        prefixes: dict[str, Command] = {
            "Reference": [],
            "Off": under_flip("off", "--filter", parent / "off.filter"),
            "Counted": under_flip("0"),
            "Timed": under_flip("off"),
        }
        for _ in range(options.rounds):
            for group, prefix in prefixes.items():
                run = Run(parent, [*prefix, program, *flags, f"--benchmark_filter=^{group}/"]).finish()
                if prefix:
                    _check_tier(run, group.lower())
                for case in json.loads(run.stdout())["benchmarks"]:
                    for counter in ["ns", "base_ns", "extra_ns", "ratio"]:
                        cases[case["name"].split("/manual_time")[0], case["threads"]][counter].append(
                            case[counter]
                        )
    return cases


def run(options: Namespace) -> bool:
    cases = _measure(options)
    verdicts = {
        ("Counted/idle_sled", 1): median(cases["Counted/idle_sled", 1]["extra_ns"]) <= COUNTED_LIMIT_NS,
        ("Timed/two_rdtsc", 1): median(cases["Timed/two_rdtsc", 1]["ratio"]) <= TIMED_LIMIT_RATIO,
    }
    for name, _ in [*verdicts]:
        one, two = (median(cases[name, threads]["ratio"]) for threads in (1, 2))
        verdicts[name, 2] = abs(two / one - 1) <= THREADS_LIMIT
    table = Table("Call", "Against", "Threads", "ns", "ns of the base", "Difference, ns", "Ratio")
    for (name, threads), counters in cases.items():
        labels = name.removeprefix("Reference/").lower().replace("_", " ").split("/")
        times = [f"{median(counters[counter]):.2f}" for counter in ["ns", "base_ns"]]
        paired = [spread(counters["extra_ns"], 2), spread(counters["ratio"], 2)]
        table.add(*labels, str(threads), *times, *paired, holds=verdicts.get((name, threads)))
    return table.show(
        f"Median and range of {options.rounds} processes, each of which alternates short batches of the call "
        "and of its base. A call against its own kind is the noise floor. "
        f"Limits: {COUNTED_LIMIT_NS} ns over an idle sled if counted, "
        f"{TIMED_LIMIT_RATIO} times two rdtsc if timed, "
        f"and on two threads a ratio within {THREADS_LIMIT:.0%} of that on one."
    )
