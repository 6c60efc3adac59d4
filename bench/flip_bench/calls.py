"""The cost of one call of an empty function in each tier."""

import json
from argparse import Namespace
from collections import defaultdict
from statistics import median

from .profiles import read_profile
from .runs import Run, on_own_cores, run_alone, scratch, under_flip
from .table import Table, spread
from .tools import BenchError, Command, own_program

COUNTED_LIMIT_NS = 0.5
TIMED_LIMIT_RATIO = 1.35

SUBJECT = "FunctionWithSleds"
FILTER = f"SCOREP_REGION_NAMES_BEGIN\nEXCLUDE {SUBJECT}\nSCOREP_REGION_NAMES_END\n"

Counters = dict[str, list[float]]  # One value a round.


def _check_tier(run: Run, tier: str) -> None:
    """A figure for a function that was in another tier would mean nothing."""
    counted = (f for f in read_profile(run.profile).functions if f.symbol == SUBJECT and f.calls)
    found = next((function.tier for function in counted), "off")
    if found != tier:
        raise BenchError(f"{SUBJECT} should have been {tier}, but the profile says {found}")


def _measure(options: Namespace) -> dict[str, Counters]:
    program = own_program("calls")
    flags = ["--benchmark_format=json", f"--benchmark_min_time={options.seconds}"]
    cases: dict[str, Counters] = defaultdict(lambda: defaultdict(list))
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
                run = run_alone(parent, [*prefix, program, *flags, f"--benchmark_filter=^{group}/"])
                if prefix:
                    _check_tier(run, group.lower())
                for case in json.loads(run.stdout())["benchmarks"]:
                    for counter in ["ns", "base_ns", "extra_ns", "ratio"]:
                        cases[case["name"].removesuffix("/manual_time")][counter].append(case[counter])
    return cases


def run(options: Namespace) -> bool:
    (cases,) = on_own_cores(_measure, [options], jobs=1)
    verdicts = {
        "Counted/idle_sled": median(cases["Counted/idle_sled"]["extra_ns"]) <= COUNTED_LIMIT_NS,
        "Timed/two_rdtsc": median(cases["Timed/two_rdtsc"]["ratio"]) <= TIMED_LIMIT_RATIO,
    }
    table = Table("Call", "Against", "ns", "ns of the base", "Difference, ns", "Ratio")
    for name, counters in cases.items():
        labels = name.removeprefix("Reference/").lower().replace("_", " ").split("/")
        times = [f"{median(counters[counter]):.2f}" for counter in ["ns", "base_ns"]]
        paired = [spread(counters["extra_ns"], 2), spread(counters["ratio"], 2)]
        table.add(*labels, *times, *paired, holds=verdicts.get(name))
    return table.show(
        f"Median and range of {options.rounds} processes, each of which alternates short batches of the call "
        "and of its base. A call against its own kind is the noise floor. "
        f"Limits: {COUNTED_LIMIT_NS} ns over an idle sled if counted, "
        f"{TIMED_LIMIT_RATIO} times two rdtsc if timed."
    )
