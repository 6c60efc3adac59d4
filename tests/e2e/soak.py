#!/usr/bin/env python3
"""Long runs that look for rare faults. The test suite runs short versions of both."""

from __future__ import annotations

import argparse
import random
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from harness import TIME_LIMIT_S, Builder, Report, facts, finish, run, start, under_flip, wait_until

# Signals keep finding new nodes in the call tree for a while, and each costs a little.
MEMORY_SLACK_KB = 2048


class SoakError(Exception):
    pass


def require(condition: object, failure: str) -> None:
    if not condition:
        raise SoakError(failure)


def stress(build: Builder, directory: Path, seconds: float) -> str:
    """Eight threads throw, take signals and load a plug-in, among forks and constant tier changes."""
    flags = ["-O2", "-fno-optimize-sibling-calls"]
    plugin = build("plugin.c", flags=[*flags, "-shared", "-fPIC", "-DPLUGIN=one"], name="libone.so")
    program = build("soak.cc", flags=[*flags, "-rdynamic"])
    profile = directory / "stress.flip"
    result = run(
        under_flip([program, str(seconds), plugin], profile),
        env={"FLIP_STRESS": "1", "FLIP_SNAPSHOT_INTERVAL": "200ms"},
        time_limit_s=seconds + TIME_LIMIT_S,
    )
    require(result.returncode == 0, f"the program ended with status {result.returncode}:\n{result.stderr}")

    told = facts(result)
    memory_kb = told.pop("resident_kb")
    tally = {symbol: values[0] for symbol, values in told.items()}
    report = Report(profile)
    counted = report.calls()
    wrong = {s: (counted.get(s), tally.get(s)) for s in {*counted, *tally} if counted.get(s) != tally.get(s)}
    require(not wrong, f"counts differ, as (FLIP's, the program's): {wrong}")
    require(report.json["complete"], "the profile is incomplete")
    require(report.json["processes"] == 1 + tally["fork_child"], "a child has no file of its own")
    changes = sum(function["tier_changes"] for function in report.functions)
    require(changes > 0, "no function changed tier")

    # Snapshots take memory and give it back, so compare the peaks of two stretches.
    quarter = len(memory_kb) // 4
    early_kb, late_kb = max(memory_kb[quarter : 2 * quarter]), max(memory_kb[-quarter:])
    require(late_kb - early_kb <= MEMORY_SLACK_KB, f"resident memory grows, in KiB: {memory_kb}")
    return (
        f"{sum(tally.values())} calls counted exactly through {changes} tier changes, "
        f"{tally['catcher']} exceptions, {tally['on_alarm']} signals, {tally['fork_child']} forks and "
        f"{tally['one_init']} plug-in loads; resident memory went from {early_kb} to {late_kb} KiB"
    )


def kill_once(program: Path, profile: Path, target: str, delay_s: float) -> None:
    env = {"FLIP_OVERHEAD_TARGET": target, "FLIP_SNAPSHOT_INTERVAL": "5ms"}
    process = start(under_flip([program], profile), env=env)
    try:
        wait_until(lambda: any(profile.glob("*.process")), process)
        time.sleep(delay_s)
    finally:
        process.kill()
    result = finish(process)
    require(result.returncode == -signal.SIGKILL, f"the program ended by itself: {result}")

    report = Report(profile)
    require(not report.json["complete"], f"{profile} claims to be complete")
    stacks = [stack["frames"] for stack in report.json["stacks"]]
    require(stacks, f"{profile} has no stacks")
    # On a busy machine the first snapshot can come before main.
    if "main_loop" in report.calls():
        require(any("main" in frames for frames in stacks), f"{profile} lacks main's stack: {stacks}")


def kill(build: Builder, directory: Path, runs: int, seed: int) -> str:
    """Sends SIGKILL at random moments after the first snapshot."""
    program = build("endless.c", flags=["-O2", "-fno-optimize-sibling-calls"])
    chance = random.Random(seed)
    while_writing = 0
    for number in range(runs):
        profile = directory / f"kill-{number}.flip"
        # The looser the target, the more often snapshots are written.
        kill_once(program, profile, chance.choice(["3%", "25%", "off"]), chance.uniform(0, 0.2))
        while_writing += any(profile.glob("*.tmp"))
    return f"{runs} killed runs left {runs} readable profiles; {while_writing} died while writing one"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("stress", help=stress.__doc__).add_argument("--seconds", type=float, default=600)
    kill_parser = commands.add_parser("kill", help=kill.__doc__)
    kill_parser.add_argument("--runs", type=int, default=200)
    kill_parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    directory = Path(tempfile.mkdtemp(prefix="flip-soak-"))
    build = Builder(directory / "built")
    try:
        if arguments.command == "stress":
            print(stress(build, directory, arguments.seconds))
        else:
            print(kill(build, directory, arguments.runs, arguments.seed))
    except SoakError as error:
        sys.exit(f"soak: {error}\nsoak: the files are in {directory}")
    shutil.rmtree(directory)


if __name__ == "__main__":
    main()
