"""Runs programs at the same time on one core and takes their CPU times.

One after the other, two runs of one binary differ by a tenth on a shared machine. On one core they take turns
every few milliseconds, so the noise hits all alike and their CPU times agree to a fraction of a percent.
"""

import os
import random
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import TypeVar

from .tools import BenchError, Command, check_status, clean_environment, flip
from .workloads import Workload

Item = TypeVar("Item")
Result = TypeVar("Result")

PROFILE = "run.flip"
TURN_SECONDS = 0.03


def under_flip(target: str, *options: str | Path) -> Command:
    """The prefix of a command that leaves its profile in `Run.profile`."""
    return [flip(), "run", "-o", PROFILE, "--target", target, *options, "--"]


def with_peak_memory(command: Command) -> Command:
    """For `Run.peak_kib`. A child of this process would start out with its peak."""
    return ["time", "--quiet", "--format=%M", "--output=peak", *command]


class Run:
    """One run of a program, in a new folder below `parent`."""

    def __init__(self, parent: Path, command: Command) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=parent))
        self.profile = self.folder / PROFILE
        self.command = list(command)
        self.cpu_seconds = 0.0
        self.status = 0
        self.resident_kib = 0  # At its peak.

    @classmethod
    def of(cls, workload: Workload, seconds: float, parent: Path, command: Command) -> "Run":
        run = cls(parent, command)
        run.command += workload.prepare(run.folder, seconds)
        return run

    def stdout(self) -> str:
        return (self.folder / "stdout").read_text()

    def peak_kib(self) -> int:
        return int((self.folder / "peak").read_text())

    def start(self, own_session: bool = False) -> subprocess.Popen[bytes]:
        """Its input is the file `stdin` of its folder, if the workload has written one."""
        stdin, stdout, stderr = (self.folder / name for name in ("stdin", "stdout", "stderr"))
        stdin.touch()
        with stdin.open() as source, stdout.open("w") as output, stderr.open("w") as errors:
            return subprocess.Popen(
                self.command,
                cwd=self.folder,
                # Two mpiruns that start together race to create their directory there.
                env=clean_environment() | {"TMPDIR": str(self.folder)},
                stdin=source,
                stdout=output,
                stderr=errors,
                start_new_session=own_session,
            )

    def finish(self) -> "Run":
        """Runs it by itself."""
        run_together([self])
        return self

    def check(self, process: subprocess.Popen[bytes]) -> None:
        check_status(self.command, process.returncode, self.stdout() + (self.folder / "stderr").read_text())


def run_together(runs: Iterable[Run], may_fail: Sequence[Run] = ()) -> None:
    """The runs inherit the cores of the calling thread; `on_own_cores` makes that a single one."""
    shuffled = list(runs)
    random.shuffle(shuffled)
    started = [(run, run.start()) for run in shuffled]
    for run, process in started:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = run.status = os.waitstatus_to_exitcode(status)
        run.cpu_seconds = usage.ru_utime + usage.ru_stime
        run.resident_kib = usage.ru_maxrss
    for run, process in started:
        if run not in may_fail:
            run.check(process)


def _signal_session(leader: int, number: signal.Signals) -> None:
    """mpirun gives each rank a process group of its own."""
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(ProcessLookupError):
            if os.getsid(pid) == leader:
                os.kill(pid, number)


def run_in_turns(runs: Sequence[Run]) -> list[float]:
    """Parallel runs spin while they wait, so each gets all cores in turn. Returns their wall times."""
    processes: dict[Run, subprocess.Popen[bytes]] = {}
    seconds = dict.fromkeys(runs, 0.0)
    unfinished = random.sample(runs, len(runs))
    try:
        while unfinished:
            run = unfinished.pop(0)
            if run not in processes:
                processes[run] = run.start(own_session=True)
            process = processes[run]
            _signal_session(process.pid, signal.SIGCONT)
            start = time.monotonic()
            with open(os.pidfd_open(process.pid)) as ending:
                select.select([ending], [], [], TURN_SECONDS)
            seconds[run] += time.monotonic() - start
            _signal_session(process.pid, signal.SIGSTOP)
            if process.poll() is None:
                unfinished.append(run)
            else:
                run.check(process)
    finally:
        for process in processes.values():
            _signal_session(process.pid, signal.SIGKILL)
    return [seconds[run] for run in runs]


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
