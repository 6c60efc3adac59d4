"""Builds programs with `flip cc`, runs them with and without FLIP, and loads their profiles."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
import resource
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
PROGRAMS = Path(__file__).resolve().parent / "programs"
BUILD_DIR = Path(os.environ.get("FLIP_BUILD_DIR") or REPOSITORY / "build").resolve()
FLIP = BUILD_DIR / "bin" / "flip"
LIBFLIP = BUILD_DIR / "lib" / "libflip.so"
CLANG = os.environ.get("FLIP_TEST_CLANG") or "clang-19"
LINKER = os.environ.get("FLIP_TEST_LINKER") or None  # A value for -fuse-ld: bfd, gold or lld.

TIME_LIMIT_S = 120.0  # Only there to turn a hang into a failure.

Word = str | int | Path
Environment = Mapping[str, Word]
Json = dict[str, Any]


@dataclass(frozen=True)
class Result:
    returncode: int  # Negative for a signal.
    stdout: str
    stderr: str


def start(
    command: Sequence[Word], *, env: Environment | None = None, cwd: Path | None = None
) -> subprocess.Popen[str]:
    """Starts a command in a process group of its own, with no FLIP settings other than `env`."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # The command inherits it.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("FLIP_")}
    environment.update({k: str(v) for k, v in (env or {}).items()})
    return subprocess.Popen(
        [str(word) for word in command],
        env=environment,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="backslashreplace",
        start_new_session=True,
    )


def finish(process: subprocess.Popen[str], time_limit_s: float = TIME_LIMIT_S) -> Result:
    """Waits for a started command. One that hangs is killed, with its children."""
    try:
        stdout, stderr = process.communicate(timeout=time_limit_s)
    except BaseException:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        raise
    return Result(process.returncode, stdout, stderr)


def run(
    command: Sequence[Word],
    *,
    env: Environment | None = None,
    cwd: Path | None = None,
    time_limit_s: float = TIME_LIMIT_S,
) -> Result:
    return finish(start(command, env=env, cwd=cwd), time_limit_s)


def succeed(command: Sequence[Word], *, env: Environment | None = None, cwd: Path | None = None) -> str:
    """Runs a command that must exit with status 0, and returns its stdout."""
    result = run(command, env=env, cwd=cwd)
    assert result.returncode == 0, f"{command} gave status {result.returncode}:\n{result.stderr}"
    return result.stdout


def facts(result: Result) -> dict[str, list[int]]:
    """The values that a program passed to tell() in programs/common.h, by name."""
    told: dict[str, list[int]] = {}
    for line in result.stderr.splitlines():
        if line.startswith("fact "):
            _, name, value = line.split()
            told.setdefault(name, []).append(int(value))
    return told


def flip(*arguments: Word, env: Environment | None = None, cwd: Path | None = None) -> Result:
    return run([FLIP, *arguments], env=env, cwd=cwd)


def under_flip(command: Sequence[Word], profile: Path) -> list[Word]:
    return [FLIP, "run", "-o", profile, "--", *command]


def run_profiled(
    command: Sequence[Word], profile: Path, *, env: Environment | None = None, cwd: Path | None = None
) -> Result:
    """Runs a command under `flip run`. Settings go in `env`, such as FLIP_OVERHEAD_TARGET."""
    return run(under_flip(command, profile), env=env, cwd=cwd or profile.parent)


def wait_until(condition: Callable[[], object], process: subprocess.Popen[str]) -> None:
    """Polls for something that a running process has to bring about."""
    deadline = time.monotonic() + TIME_LIMIT_S
    while not condition():
        assert process.poll() is None, f"{process.args!r} ended early: {finish(process)}"
        assert time.monotonic() < deadline, f"gave up waiting for {process.args!r}"
        time.sleep(0.002)


class Builder:
    """Compiles each program once. Processes that share `cache` share the results."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache

    def __call__(
        self,
        *sources: str | Path,
        flags: Sequence[Word] = ("-O2",),
        name: str | None = None,
        sleds: bool = True,
        engine: str | None = None,
        linker: str | None = LINKER,
    ) -> Path:
        """Returns the output, which is named after the first source and must not be changed.

        Relative sources lie in programs/. With -shared or -c in `flags`, give a `name` too.
        """
        paths = [PROGRAMS / source for source in sources]
        command: list[Word] = [CLANG, *paths, "-g", "-pthread", *flags]
        if any(path.suffix == ".cc" for path in paths):
            command[1:1] = ["--driver-mode=g++", "-std=c++20"]
        if linker and "-c" not in flags:
            command.append(f"-fuse-ld={linker}")
        if sleds:
            command = [FLIP, "cc", *(["--engine", engine] if engine else []), *command]

        name = name or paths[0].stem
        digest = hashlib.sha256(repr((name, command)).encode())
        for path in paths:
            digest.update(path.read_bytes())
        directory = self._cache / digest.hexdigest()[:16]
        directory.mkdir(parents=True, exist_ok=True)
        with (directory / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (directory / name).exists():
                succeed([*command, "-o", directory / name])
        return directory / name


class Report:
    """What `flip report --format json --tree` says about a profile or one of its process files."""

    def __init__(self, profile: Path) -> None:
        self.json: Json = json.loads(succeed([FLIP, "report", profile, "--format", "json", "--tree"]))
        self.functions: list[Json] = self.json["functions"]

    def __getitem__(self, name: str) -> Json:
        """The one function with this name or symbol."""
        found = [f for f in self.functions if name in (f["name"], f["symbol"])]
        assert len(found) == 1, f"{len(found)} functions are called {name}: {self.calls()}"
        return found[0]

    def calls(self) -> dict[str, int]:
        """Calls by symbol, for the functions with sleds that ran. Namesakes are summed."""
        calls: dict[str, int] = {}
        for function in self.functions:
            if function["calls"]:
                symbol = function["symbol"] or function["name"]
                calls[symbol] = calls.get(symbol, 0) + function["calls"]
        return calls

    def nodes(self) -> Iterator[tuple[tuple[str, ...], Json]]:
        """Each node of the call tree, with the symbols from its root down to itself."""
        pending: list[tuple[tuple[str, ...], Json]] = [((), root) for root in self.json["tree"]]
        while pending:
            callers, node = pending.pop()
            path = (*callers, node["symbol"] or node["name"])
            yield path, node
            pending.extend((path, child) for child in node.get("children", []))
