"""Profiles of generated programs against the counts and times that those know of themselves."""

import json
import math
import random
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from generated.known_truth import Json, Program

from .runs import Run, scratch, under_flip
from .table import Table
from .tools import call, flip, progress

COMPILERS = ("gcc", "clang-19")
LEAST_WITHIN = 0.95
WIDEST = 1.5
# A program's own figures hold FLIP's cost, and the loop around a hot function's calls. The report's do not.
TRUTH_SHARE = 0.03
TRUTH_S = 0.0005
SAMPLE_S = 0.004


@dataclass(frozen=True)
class Time:
    kind: str
    true_s: float
    reported_s: float
    error_s: float

    def miss_s(self) -> float:
        return self.reported_s - self.true_s

    def doubt_of_truth_s(self) -> float:
        return TRUTH_SHARE * self.true_s + TRUTH_S

    def is_within(self) -> bool:
        return abs(self.miss_s()) <= math.hypot(self.error_s, self.doubt_of_truth_s())


def _profile(program: Program, seed: int, target: str, folder: Path) -> tuple[str, Json]:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "app.c").write_text(program.source())
    compiler = random.Random(seed).choice(COMPILERS)
    call(flip(), "cc", compiler, "-O2", "-w", "-pthread", "app.c", "-o", "app", cwd=folder)
    run = Run(folder, [*under_flip(target), folder / "app"]).finish()
    return run.stdout(), json.loads(call(flip(), "report", run.profile, "--format", "json", "--tree"))


def _add_row(table: Table, label: str, times: list[Time], has_limit: bool) -> None:
    within = fmean(time.is_within() for time in times)
    bias = sum(time.miss_s() for time in times) / sum(time.true_s for time in times)
    # The error is two standard deviations.
    misses = [2 * time.miss_s() / time.error_s for time in times if time.error_s > time.doubt_of_truth_s()]
    width = 1 / math.sqrt(fmean(miss**2 for miss in misses)) if misses else None
    holds = within >= LEAST_WITHIN and (width is None or width <= WIDEST)
    cells = [str(len(times)), f"{within:.1%}", "none" if width is None else f"{width:.2f}", f"{bias:+.1%}"]
    table.add(label, *cells, holds=holds if has_limit else None)


def run(options: Namespace) -> bool:
    own: list[Time] = []
    running: list[Time] = []
    faulty = 0
    with scratch() as temporary:
        for seed in range(options.first_seed, options.first_seed + options.programs):
            program = Program(seed, options.seconds)
            folder = (options.keep or temporary).resolve() / str(seed)
            output, report = _profile(program, seed, options.target, folder)
            if faults := program.count_faults(report):
                progress(f"seed {seed}: {len(faults)} faults, first: {faults[0]}")
                faulty += 1
            rows = {row["name"]: row for row in report["functions"]}
            for function, self_s, running_s in program.times(output):
                row = rows[function.name]
                error_s = row["self_error_s"] or 0
                own.append(Time(function.kind, self_s, row["self_s"], error_s))
                if options.verbose and not own[-1].is_within():
                    progress(f"seed {seed}: {function.name}, {row['self_time']}: {own[-1]}")
                sampling_error_s = 2 * math.sqrt((running_s + SAMPLE_S) * SAMPLE_S)
                running.append(Time(function.kind, running_s, row["running_s"], sampling_error_s))

    table = Table("Figure", "Number", "Within the error", "Error over scatter", "Mean deviation")
    table.add("programs with a wrong count or call path", str(faulty), "", "", "", holds=faulty == 0)
    for name, times in (("self times", own), ("their running parts", running)):
        _add_row(table, name, times, has_limit=times is own)
        for kind in sorted({time.kind for time in times}):
            _add_row(table, f"… of {kind} functions", [t for t in times if t.kind == kind], has_limit=False)
    return table.show(
        f"{options.programs} generated programs at target {options.target}. {LEAST_WITHIN:.0%} of the self "
        f"times must lie within their stated error, which may be {WIDEST} times what their scatter needs. "
        "A running part states no error, and is held against that of 250 samples a second. "
        f"The programs' own figures count as good to {TRUTH_SHARE:.0%} and {TRUTH_S * 1e3} ms."
    )
