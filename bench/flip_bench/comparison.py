"""Runs one program under FLIP and its peers, and gathers what each costs and finds."""

from argparse import Namespace
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from .application_workloads import Application
from .readings import Reading
from .runs import Run, run_together, scratch, with_peak_memory
from .tools import BenchError, progress
from .variants import PERF, PLAIN, PLAIN_AGAIN, TRACERS, Variant

# A tracer takes up to half a microsecond and 32 bytes a call, so it gets an input with about this many.
TRACED_CALLS = 20e6
REFERENCE_SAMPLES = 2000


@dataclass
class Outcome:
    """The lists have one value a round."""

    slowdowns: list[float] = field(default_factory=list)
    peak_bytes: list[int] = field(default_factory=list)
    output_bytes: int | None = None
    calls_that_agree: float | None = None
    points_from_perf: float | None = None
    failure: str | None = None

    def overhead(self) -> float:
        return median(self.slowdowns) - 1


class Comparison:
    def __init__(self, program: Application, variants: dict[str, Variant], oracle: Variant) -> None:
        self._program = program
        self._variants = variants
        self._oracle = oracle
        self.outcomes: dict[str, Outcome] = defaultdict(Outcome)
        self.calls_per_second = 0.0

    def measure(self, options: Namespace) -> None:
        cheap = [name for name in self._variants if name not in TRACERS]
        calls, seconds = self._measure_group(cheap, options.seconds, options.rounds)
        self.calls_per_second = calls / seconds
        tracers = [name for name in self._variants if name in TRACERS]
        self._measure_group(tracers, options.seconds * min(1, TRACED_CALLS / calls), options.rounds)

    def _measure_group(self, names: list[str], seconds: float, rounds: int) -> tuple[int, float]:
        """Returns the calls and the CPU time of a plain run."""
        counts = self._reference(self._oracle, seconds, 0)
        for number in range(rounds):
            progress(f"{self._program.workload.name}: {', '.join(names)}: round {number + 1} of {rounds}")
            with scratch() as parent:
                running = dict.fromkeys([PLAIN, PLAIN_AGAIN, *names])
                runs = {name: self._run(self._variants[name], seconds, parent) for name in running}
                run_together(
                    runs.values(), may_fail=[runs[name] for name in (PERF, *TRACERS) if name in runs]
                )
                plain_seconds = (runs[PLAIN].cpu_seconds + runs[PLAIN_AGAIN].cpu_seconds) / 2
                for name in names:
                    base = runs[PLAIN].cpu_seconds if name == PLAIN_AGAIN else plain_seconds
                    self._note_cost(name, runs[name], base)
                if number == 0:
                    times = self._reference(self._variants[PERF], seconds, REFERENCE_SAMPLES)
                    for name in names:
                        self._note_findings(name, runs[name], counts, times)
        return counts.calls.total(), plain_seconds

    def _run(self, variant: Variant, seconds: float, parent: Path) -> Run:
        command = [*self._program.launcher, *with_peak_memory([*variant.prefix, variant.executable])]
        return Run.of(self._program.workload, seconds, parent, command)

    def _reference(self, variant: Variant, seconds: float, samples: int) -> Reading:
        """Runs once, and then again until there are enough samples."""
        assert variant.read
        reading = Reading(variant.executable)
        while True:
            with scratch() as parent:
                variant.read(self._run(variant, seconds, parent).finish().folder, reading)
            if reading.self_time.total() >= samples:
                return reading

    def _note_cost(self, name: str, run: Run, base_seconds: float) -> None:
        outcome = self.outcomes[name]
        if run.status != 0:
            outcome.failure = f"crashed with status {run.status}"
            return
        outcome.slowdowns.append(run.cpu_seconds / base_seconds)
        outcome.peak_bytes.append(run.peak_kib() * 1024)

    def _note_findings(self, name: str, run: Run, counts: Reading, times: Reading) -> None:
        variant, outcome = self._variants[name], self.outcomes[name]
        if not variant.output or not variant.read or outcome.failure:
            return
        files = [file for path in run.folder.glob(variant.output) for file in (path, *path.rglob("*"))]
        outcome.output_bytes = sum(file.stat().st_size for file in files if file.is_file())
        reading = Reading(variant.executable)
        try:
            variant.read(run.folder, reading)
        except BenchError as error:
            if name not in TRACERS:
                raise
            progress(str(error))
            outcome.failure = "left nothing readable"
            return
        outcome.calls_that_agree = reading.calls_that_agree(counts)
        outcome.points_from_perf = reading.points_from(times)
