"""Runs programs at the same time on one core and takes their CPU times.

One after the other, two runs of one binary differ by a tenth on a shared machine. On one core they take turns
every few milliseconds, so the noise hits all alike and their CPU times agree to a fraction of a percent.
"""

import os
import random
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue
from typing import TypeVar

from .tools import BenchError, Command, check_status, clean_environment, flip
from .workloads import Workload

Item = TypeVar("Item")
Result = TypeVar("Result")

PROFILE = "run.flip"


def under_flip(target: str, *options: str | Path) -> Command:
    """The prefix of a command that leaves its profile in `Run.profile`."""
    return [flip(), "run", "-o", PROFILE, "--target", target, *options, "--"]


class Run:
    """One run of a program, in a new folder below `parent`."""

    def __init__(self, parent: Path, command: Command) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=parent))
        self.profile = self.folder / PROFILE
        self.command = list(command)
        self.cpu_seconds = 0.0

    @classmethod
    def of(cls, workload: Workload, seconds: float, parent: Path, command: Command) -> "Run":
        run = cls(parent, command)
        run.command += workload.prepare(run.folder, seconds)
        return run

    def stdout(self) -> str:
        return (self.folder / "stdout").read_text()

    def start(self) -> subprocess.Popen[bytes]:
        with open(self.folder / "stdout", "w") as stdout, open(self.folder / "stderr", "w") as stderr:
            return subprocess.Popen(
                self.command, cwd=self.folder, env=clean_environment(), stdout=stdout, stderr=stderr
            )


def run_together(runs: Iterable[Run]) -> None:
    """The runs inherit the cores of the calling thread; `on_own_cores` makes that a single one."""
    shuffled = list(runs)
    random.shuffle(shuffled)
    started = [(run, run.start()) for run in shuffled]
    for run, process in started:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        run.cpu_seconds = usage.ru_utime + usage.ru_stime
    for run, process in started:
        check_status(run.command, process.returncode, run.stdout() + (run.folder / "stderr").read_text())


def run_alone(parent: Path, command: Command) -> Run:
    run = Run(parent, command)
    run_together([run])
    return run


def on_own_cores(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> list[Result]:
    """Maps `work` over the items in `jobs` threads, each bound to a different core."""
    cores = sorted(os.sched_getaffinity(0), reverse=True)
    if jobs > len(cores):
        raise BenchError(f"--jobs {jobs} needs more than the {len(cores)} cores at hand")
    free: SimpleQueue[int] = SimpleQueue()
    for core in cores:
        free.put(core)
    with ThreadPoolExecutor(jobs, initializer=lambda: os.sched_setaffinity(0, {free.get()})) as pool:
        return list(pool.map(work, items))


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="flip-bench-") as name:
        yield Path(name)
