"""FLIP beside XRay's modes, uftrace, gprof and perf: slowdown, memory, output and accuracy."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import redirect_stdout
from statistics import geometric_mean, median

from .application_workloads import APPLICATIONS, SERIAL_HPCC, Application
from .comparison import Comparison, Outcome
from .peers_plot import write_plot
from .recipes import CLANG
from .runs import on_own_cores
from .table import Table, spread
from .variants import DEFAULT, GPROF, NAMES, REBUILT, TRACERS, build_oracle, build_variants
from .workloads import WORKLOADS

PROGRAMS = {
    **{name: Application(workload, CLANG) for name, workload in WORKLOADS.items()},
    "hpcc": SERIAL_HPCC,
    "lapack": APPLICATIONS["lapack-gfortran"],
    "calculix": APPLICATIONS["calculix"],
    "openfoam": APPLICATIONS["openfoam"],
}


CALL_HEAVY = 50e6  # Calls a second.
LEAD_IF_CALL_HEAVY = 20

_HEADING = """# FLIP and its peers

`bench/run peers --output docs` writes this page. [performance.md](performance.md#peers) has the method.
"""

Comparisons = dict[str, Comparison]


def _show_figure(
    comparisons: Comparisons, names: list[str], cell: Callable[[Outcome], str | None], caption: str
) -> None:
    def text(comparison: Comparison, name: str) -> str:
        outcome = comparison.outcomes.get(name)
        return "n/a" if outcome is None else outcome.failure or cell(outcome) or "none"

    table = Table("", *comparisons)
    for name in names:
        table.add(name, *(text(comparison, name) for comparison in comparisons.values()))
    table.show(caption)


def _slowdown(outcome: Outcome) -> str:
    return spread(outcome.slowdowns, 3 if outcome.overhead() < 1 else 1)


def _size(outcome: Outcome) -> str:
    peak = f"{median(outcome.peak_bytes) / 2**20:.0f}"
    return peak if outcome.output_bytes is None else f"{peak} / {outcome.output_bytes / 2**20:.2f}"


def _accuracy(outcome: Outcome) -> str:
    calls, points = outcome.calls_that_agree, outcome.points_from_perf
    return f"{'none' if calls is None else f'{calls:.3%}'} / {'none' if points is None else f'{points:.1f}'}"


def _show_limits(comparisons: Comparisons) -> bool:
    table = Table("Figure", "Measured", "Limit")

    def add_slowdown(label: str, slowdown: float, limit: float) -> None:
        table.add(label, f"{slowdown:.3f}", f"{limit:.2f}", holds=slowdown <= limit)

    def slowdowns(variant: str) -> dict[str, float]:
        return {name: 1 + each.outcomes[variant].overhead() for name, each in comparisons.items()}

    add_slowdown(f"{DEFAULT}: geometric mean", geometric_mean(slowdowns(DEFAULT).values()), 1.03)
    for variant, limit in ((DEFAULT, 1.10), (REBUILT, 1.04)):
        worst, slowdown = max(slowdowns(variant).items(), key=lambda item: item[1])
        add_slowdown(f"{variant}: the worst, {worst}", slowdown, limit)
    for name, each in comparisons.items():
        counting = [
            peer for peer in (GPROF, *TRACERS) if peer in each.outcomes and each.outcomes[peer].slowdowns
        ]
        overhead, peer = min((each.outcomes[peer].overhead(), peer) for peer in counting)
        lead = LEAD_IF_CALL_HEAVY if each.calls_per_second >= CALL_HEAVY else 1
        own = each.outcomes[DEFAULT].overhead()
        label = f"{name}, {each.calls_per_second / 1e6:.1f} million calls a second: overhead"
        limit_text = f"{peer}'s {overhead:.1%}" + (f" / {lead}" if lead > 1 else "")
        table.add(label, f"{own:.1%}", limit_text, holds=own * lead <= overhead)
    return table.show("Each program's limit is the cheapest peer that counts calls.")


def _show(comparisons: Comparisons, rounds: int) -> bool:
    caption = f"CPU time against a plain build: median and range of {rounds} rounds."
    _show_figure(comparisons, NAMES, _slowdown, caption)
    _show_figure(comparisons, NAMES, _size, "Peak memory of the largest process / output, in MiB.")
    caption = (
        "Calls that agree with the oracle / largest difference from perf's shares of self time, in points."
    )
    _show_figure(comparisons, NAMES[2:], _accuracy, caption)
    return _show_limits(comparisons)


def run(options: Namespace) -> bool:
    comparisons = {}
    for name in options.programs:
        program = PROGRAMS[name]
        comparisons[name] = Comparison(
            program, build_variants(program, options.seconds), build_oracle(program)
        )
    on_own_cores(lambda comparison: comparison.measure(options), [*comparisons.values()], options.jobs)
    if options.output:
        options.output.mkdir(parents=True, exist_ok=True)
        with (options.output / "peers.md").open("w") as page, redirect_stdout(page):
            print(_HEADING)
            _show(comparisons, options.rounds)
        write_plot(comparisons, options.output / "peers.svg")
    return _show(comparisons, options.rounds)
