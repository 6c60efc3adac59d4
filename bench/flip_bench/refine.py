"""Whether `flip refine` ends at the function that an unfiltered profile shows to be the heaviest."""

import json
from argparse import Namespace

from .profiles import read_profile
from .runs import Run, on_own_cores, scratch, under_flip
from .table import Table
from .tools import Command, flip, progress
from .workloads import WORKLOADS, Workload

Row = tuple[list[str], bool]


def _refine(workload: Workload, seconds: float) -> Row:
    with scratch() as parent:

        def finished(prefix: Command) -> Run:
            return Run.of(workload, seconds, parent, [*prefix, workload.recipe.sleds()]).finish()

        progress(f"{workload.name}: refining")
        functions = read_profile(finished(under_flip("3%")).profile).functions
        heaviest = max((function for function in functions if function.calls), key=lambda f: f.self_s).symbol
        outcome = json.loads(finished([flip(), "refine", "--format", "json", "--"]).stdout())

    rounds = outcome["rounds"]
    shown = [each for each in rounds if any(spot["symbol"] == heaviest for spot in each["hot_spots"])]
    cells = [
        workload.name,
        f"`{heaviest}`",
        str(shown[0]["round"]) if shown else "never",
        str(len(rounds)),
        f"{len(outcome['selected']):,}",
        f"{max(each['overhead']['estimated'] for each in rounds):.1%}",
    ]
    return cells, outcome["converged"] and heaviest in outcome["selected"] and rounds[-1] in shown


def run(options: Namespace) -> bool:
    workloads = [WORKLOADS[name] for name in options.programs]
    for workload in workloads:
        workload.recipe.sleds()
    table = Table("Program", "Heaviest function", "Found in round", "Rounds", "Selected", "Highest overhead")
    for cells, holds in on_own_cores(lambda each: _refine(each, options.seconds), workloads, options.jobs):
        table.add(*cells, holds=holds)
    return table.show(
        "The heaviest function has the most self time in an unfiltered profile. It must be in the final "
        "filter and among the last round's three hot spots. The overhead is FLIP's estimate."
    )
