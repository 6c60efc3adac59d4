"""Measures FLIP. Each benchmark prints a Markdown table and exits with 1 if a figure misses its limit.

FLIP is taken from FLIP_BUILD_DIR (default: build). Real programs are fetched and built once, in
FLIP_BENCH_DIR (default: ~/.cache/flip-bench).
"""

import math
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Iterable
from pathlib import Path

from . import (
    accuracy,
    applications,
    calls,
    counts,
    diff,
    exports,
    graph,
    live,
    oracle,
    overhead,
    page,
    patch_binary,
    peer_calls,
    peers,
    ranges,
    ranks,
    refine,
    scale,
    selection,
    solver,
    tenfold,
    tool_overhead,
    tracing,
)
from .application_workloads import APPLICATIONS
from .recipes import RECIPES
from .tools import BenchError
from .workloads import WORKLOADS

OPTIONAL = "openfoam"  # Its build takes an hour of CPU time.


def _source(options: Namespace) -> bool:
    """Fetch a program's source and print where it is."""
    print(RECIPES[options.program].source())
    return True


def _build(options: Namespace) -> bool:
    """Build the programs, plain and with sleds, and print where they are."""
    for recipe in dict.fromkeys(WORKLOADS[name].recipe for name in options.programs):
        print(recipe.sleds(), recipe.plain(), sep="\n")
    return True


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ArgumentTypeError(f"{text} is not above zero")
    return float(text)


def count(text: str) -> int:
    positive(text)
    return int(text)


def percent(text: str) -> float:
    return positive(text.removesuffix("%"))


def _add_selection(parser: ArgumentParser, flag: str, choices: Iterable[str]) -> None:
    default = [choice for choice in choices if choice != OPTIONAL]
    parser.add_argument(
        flag, nargs="+", choices=[*choices], default=default, help=f"default: {' '.join(default)}"
    )


def _add_rounds(parser: ArgumentParser, rounds: int) -> None:
    parser.add_argument("--rounds", type=count, default=rounds, help="default: %(default)s")


def _add_length(parser: ArgumentParser, rounds: int, seconds: float, of_what: str) -> None:
    _add_rounds(parser, rounds)
    parser.add_argument("--seconds", type=positive, default=seconds, help=f"{of_what} (default: %(default)s)")


def _add_target(parser: ArgumentParser) -> None:
    parser.add_argument("--target", default="3%", help="FLIP's overhead target (default: %(default)s)")


def _add_workloads(
    parser: ArgumentParser, rounds: int, seconds: float, programs: Iterable[str] = WORKLOADS
) -> None:
    _add_selection(parser, "--programs", programs)
    _add_length(parser, rounds, seconds, "rough CPU time of one run without FLIP")
    parser.add_argument("--jobs", type=count, default=1, help="programs at a time, each on its own core")


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="bench/run", description=__doc__, formatter_class=RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)

    def add(name: str, action: Callable[[Namespace], bool], summary: str | None) -> ArgumentParser:
        # argparse takes a help text for a format.
        command = commands.add_parser(name, help=summary and summary.replace("%", "%%"), description=summary)
        command.set_defaults(action=action)
        return command

    add("source", _source, _source.__doc__).add_argument("program", choices=RECIPES)
    _add_selection(add("build", _build, _build.__doc__), "--programs", WORKLOADS)

    command = add("peers", peers.run, peers.__doc__)
    _add_workloads(command, rounds=3, seconds=5, programs=peers.PROGRAMS)
    command.add_argument("--output", type=Path, help="the folder for peers.md and peers.svg, such as docs")

    command = add("overhead", overhead.run, overhead.__doc__)
    _add_workloads(command, rounds=5, seconds=3)
    command.add_argument(
        "--targets", nargs="+", type=percent, default=[1, 3, 10, 25], help="default: 1 3 10 25"
    )
    command.add_argument(
        "--pairs", action="store_true", help="run two variants at a time (four times slower)"
    )

    _add_workloads(add("counts", counts.run, counts.__doc__), rounds=1, seconds=1)

    command = add("accuracy", accuracy.run, accuracy.__doc__)
    _add_workloads(command, rounds=3, seconds=10, programs=peers.PROGRAMS)
    _add_target(command)

    command = add("oracle", oracle.run, oracle.__doc__)
    command.add_argument("--programs", type=count, default=200, help="default: %(default)s")
    command.add_argument("--first-seed", type=int, default=0, help="default: %(default)s")
    command.add_argument("--seconds", type=positive, default=0.7, help="of one run (default: %(default)s)")
    command.add_argument("--keep", type=Path, help="a folder in which to keep the programs and profiles")
    command.add_argument("--verbose", action="store_true", help="print each time that is outside its error")
    _add_target(command)

    command = add("scale", scale.run, scale.__doc__)
    _add_selection(command, "--parts", scale.PARTS)
    _add_length(command, 3, 3, "memory is compared at this time and at four times this time")

    _add_length(add("calls", calls.run, calls.__doc__), 7, 0.2, "time of one case")
    _add_rounds(add("peer-calls", peer_calls.run, peer_calls.__doc__), 3)
    _add_rounds(add("tenfold", tenfold.run, tenfold.__doc__), 3)
    command = add("applications", applications.run, applications.__doc__)
    _add_selection(command, "--programs", APPLICATIONS)
    _add_length(command, 5, 3, "rough time of one run without FLIP")

    command = add("selection", selection.run, selection.__doc__)
    _add_workloads(command, rounds=3, seconds=5)
    _add_selection(command, "--filters", selection.KINDS)
    command.add_argument(
        "--targets", nargs="+", type=percent, default=[2, 5, 10, 25], help="default: 2 5 10 25"
    )

    _add_workloads(add("solver", solver.run, solver.__doc__), rounds=1, seconds=1)
    _add_workloads(add("graph", graph.run, graph.__doc__), rounds=1, seconds=0.02)
    _add_workloads(add("refine", refine.run, refine.__doc__), rounds=1, seconds=1)

    command = add("ranks", ranks.run, ranks.__doc__)
    command.add_argument("--ranks", type=count, default=4096, help="default: %(default)s")
    command.add_argument("--functions", type=count, default=5000, help="in each rank (default: %(default)s)")
    _add_rounds(command, 3)

    command = add("page", page.run, page.__doc__)
    command.add_argument("--nodes", type=count, default=100_000, help="default: %(default)s")
    command.add_argument("--ranks", type=count, default=256, help="default: %(default)s")
    _add_rounds(command, 5)

    _add_length(add("diff", diff.run, diff.__doc__), 20, 1, "rough time of one run")
    add("exports", exports.run, exports.__doc__).add_argument("--seconds", type=positive, default=1)

    command = add("tracing", tracing.run, tracing.__doc__)
    _add_selection(command, "--programs", tracing.SUBJECTS)
    _add_length(command, 3, 5, "rough time of one run without FLIP")

    command = add("live", live.run, live.__doc__)
    _add_selection(command, "--parts", live.PARTS)
    _add_selection(command, "--programs", WORKLOADS)
    command.add_argument("--switches", type=count, default=10_000, help="off and on (default: %(default)s)")
    _add_length(command, 3, 2, "rough CPU time of one run without FLIP")

    command = add("tool", tool_overhead.run, tool_overhead.__doc__)
    _add_workloads(command, rounds=3, seconds=4, programs=tool_overhead.PROGRAMS)
    command.add_argument("--targets", nargs="+", type=percent, default=[3, 10], help="default: 3 10")

    command = add("ranges", ranges.run, ranges.__doc__)
    _add_length(command, 5, 3, "rough CPU time of one run without FLIP")

    command = add("patch-binary", patch_binary.run, patch_binary.__doc__)
    _add_selection(command, "--parts", patch_binary.PARTS)
    _add_length(command, 3, 3, "rough CPU time of one run without FLIP")
    return parser


def main() -> int:
    options = _parser().parse_args()
    try:
        return 0 if options.action(options) else 1
    except (BenchError, OSError) as error:
        print(f"bench/run: {error}", file=sys.stderr)
        return 2
