"""FLIP's call counts against those of a compiler-rt handler, and results with and without FLIP."""

from argparse import Namespace
from pathlib import Path

from .profiles import read_profile
from .runs import Run, on_own_cores, scratch, under_flip
from .table import Table
from .tools import BenchError, Command, progress
from .workloads import WORKLOADS, Workload

TARGETS = ["0", "3%", "off"]

Counts = dict[int, int]  # By link-time address.
Row = tuple[list[str], bool]


def _oracle_counts(file: Path) -> Counts:
    counts = {
        int(address, 16): int(calls) for address, calls in map(str.split, file.read_text().splitlines())
    }
    if not counts:
        raise BenchError("compiler-rt counted no call")
    return counts


def _compare(workload: Workload, executable: Path, options: Namespace) -> list[Row]:
    with scratch() as parent:

        def finished(prefix: Command) -> Run:
            return Run.of(workload, options.seconds, parent, [*prefix, executable]).finish()

        def result(run: Run) -> str:
            return workload.result(run.folder, run.stdout())

        expected_result = result(finished([]))
        expected = _oracle_counts(finished(["env", "COUNT_ORACLE=counts"]).folder / "counts")

        rows = []
        for target in TARGETS:
            progress(f"{workload.name}: target {target}")
            wrong: set[int] = set()
            same_result = True
            for _ in range(options.rounds):
                run = finished(under_flip(target))
                same_result &= result(run) == expected_result
                functions = read_profile(run.profile).functions
                found = {f.address: f.calls for f in functions if f.module == executable.name and f.calls}
                for address in sorted({address for address, _ in found.items() ^ expected.items()}):
                    wrong.add(address)
                    progress(
                        f"  {address:#x}: FLIP {found.get(address)}, compiler-rt {expected.get(address)}"
                    )
            numbers = [f"{number:,}" for number in (len(expected), sum(expected.values()), len(wrong))]
            cells = [workload.name, target, *numbers, "identical" if same_result else "different"]
            rows.append((cells, same_result and not wrong))
        return rows


def run(options: Namespace) -> bool:
    workloads = [WORKLOADS[name] for name in options.programs]
    executables = {recipe: recipe.with_oracle() for recipe in {workload.recipe for workload in workloads}}
    table = Table("Program", "Target", "Functions that ran", "Calls", "Counts that differ", "Output")
    for rows in on_own_cores(lambda w: _compare(w, executables[w.recipe], options), workloads, options.jobs):
        for cells, holds in rows:
            table.add(*cells, holds=holds)
    return table.show(
        "One binary serves every run. Counts are compared with those of a handler on compiler-rt's XRay "
        "runtime, and output with that of a run without FLIP (LAMMPS: the thermodynamic lines, 17 digits)."
    )
