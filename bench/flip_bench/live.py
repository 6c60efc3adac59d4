"""Live control: many switches, how long one takes, and what a paused run costs."""

import subprocess
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from .application_workloads import Application
from .paired import paired_rounds
from .places import REPOSITORY
from .recipes import CLANG
from .runs import Run, scratch, under_flip
from .table import Table, spread
from .tools import call, flip, own_program, progress
from .workloads import WORKLOADS

SWITCH_LIMIT_MS = 100
TIMED_SWITCHES = 10
NOISE = 0.01


@contextmanager
def _running(run: Run) -> Iterator[subprocess.Popen[bytes]]:
    with run.start() as process:
        try:
            yield process
        finally:
            process.kill()


def _switch(process: subprocess.Popen[bytes], word: str) -> None:
    call(flip(), "ctl", str(process.pid), word, "--no-children")


def _switches(table: Table, parent: Path, options: Namespace) -> None:
    program = parent / "steered"
    source = REPOSITORY / "tests/e2e/programs/steered.c"
    call(flip(), "cc", CLANG.c, "-O2", "-pthread", source, "-o", program)
    # The threads check every result that they compute, until a file named "end" appears.
    switched, alone = (Run(parent, [*prefix, program, "threads"]) for prefix in (under_flip("3%"), []))
    with _running(switched) as process:
        for number in range(options.switches):
            if number % 1000 == 0:
                progress(f"switch {number:,} of {options.switches:,}")
            _switch(process, "off")
            _switch(process, "on")
        (switched.folder / "end").touch()
        process.wait()
        switched.check(process)
    (alone.folder / "end").touch()
    alone.finish()
    same = switched.stdout() == alone.stdout()
    label = f"Results of four threads, switched off and on {options.switches:,} times"
    table.add(label, "same" if same else "differ", "same", holds=same)


def _latency(table: Table, parent: Path, options: Namespace) -> None:
    # At this target every sled changes, not only the entries.
    command = [*under_flip("off", "--paused"), own_program("scale_100000"), "growth", "600", "600"]
    times: dict[str, list[float]] = {"on": [], "off": []}
    with _running(Run(parent, command)) as process:
        _switch(process, "status")
        for word in [*times] * TIMED_SWITCHES:
            time.sleep(0.1)
            begin = time.monotonic()
            _switch(process, word)
            times[word].append(1000 * (time.monotonic() - begin))
    for word, values in times.items():
        label = f"`flip ctl PID {word}` from start to end, 100,000 functions, ms"
        table.add(label, spread(values, 1), f"{SWITCH_LIMIT_MS} each", holds=max(values) <= SWITCH_LIMIT_MS)


def _paused(table: Table, parent: Path, options: Namespace) -> None:
    for name in options.programs:
        application, prefixes = Application(WORKLOADS[name], CLANG), [under_flip("3%", "--paused")]
        rounds = list(paired_rounds(name, application, prefixes, options.rounds, options.seconds))
        noise, slowdowns = [each.noise for each in rounds], [each.outcomes[0].slowdown for each in rounds]
        table.add(f"{name} without FLIP, against itself", spread(noise), "")
        holds = median(slowdowns) <= 1 + NOISE
        table.add(f"{name} paused, against no FLIP", spread(slowdowns), f"{1 + NOISE:.3f}", holds=holds)


PARTS = {"switches": _switches, "latency": _latency, "paused": _paused}


def run(options: Namespace) -> bool:
    table = Table("Figure", "Measured", "Limit")
    for part in options.parts:
        with scratch() as parent:
            PARTS[part](table, parent, options)
    return table.show(
        f"Median and range. A switch is in effect when its command ends. Ratios are of CPU time, over "
        f"{options.rounds} rounds with all variants at a time on one core."
    )
