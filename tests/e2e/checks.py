"""What every hazard test checks: the program is unharmed, its counts are exact and its call tree is true."""

from __future__ import annotations

import ctypes
import functools
import os
import platform
import re
import struct
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import pytest
from harness import CLANG, Builder, Environment, Json, Report, Result, Word, facts, run, run_profiled, succeed

LEVELS = ("-O0", "-O2", "-Os")
MODES: dict[str, Environment] = {
    "0": {"FLIP_OVERHEAD_TARGET": "0"},
    "3%": {"FLIP_OVERHEAD_TARGET": "3%"},
    "off": {"FLIP_OVERHEAD_TARGET": "off"},
    "stress": {"FLIP_STRESS": "1"},
}

# Keeps the call tree the same at every level. Tail calls are asked for with musttail.
NO_TAIL_CALLS = "-fno-optimize-sibling-calls"

# Which of these exist depends on the compiler and the level. Clang's coroutine helpers have no symbols.
GENERATED = re.compile(
    r"__cxx_global_var_init|_GLOBAL__sub_I|_ZNK?St|coroutines\+0x|.*\.__await_suspend_wrapper"
)
UNKNOWN_CALLERS = "(unknown callers)"

PerfEvent = tuple[int, int]  # The type and config of perf_event_open.
PAGE_FAULT_EVENT: PerfEvent = (1, 2)

CallPath = tuple[str, ...]
Test = TypeVar("Test", bound=Callable[..., None])


def at_every_level_and_mode(test: Test) -> Test:
    pytest.mark.parametrize("level", LEVELS)(test)
    pytest.mark.parametrize("mode", MODES)(test)
    return test


@dataclass(frozen=True)
class Hazard:
    """A program, and the truth about it.

    `tree` has a line `SYMBOL CALLS` for each call path, indented by two spaces a level. CALLS is `?` where it
    differs from run to run; the program then tells that function's total as a fact.
    """

    source: str
    tree: str
    arguments: Sequence[Word] = ()
    flags: Sequence[Word] = ()
    env: Environment = field(default_factory=dict)
    status: int = 0
    processes: int = 1
    # Left out of the tree: functions that can run anywhere, with the number of their calls, or a lower bound.
    interrupts: Sequence[str] = ()
    at_least: Mapping[str, int] = field(default_factory=dict)
    # The program changes stacks, so FLIP may warn and may call a caller unknown. These edges are true too.
    switches_stacks: bool = False
    other_edges: Sequence[tuple[str | None, str]] = ()


def parse_tree(outline: str) -> dict[CallPath, int | None]:
    lines = [line for line in outline.splitlines() if line.strip()]
    margin = len(lines[0]) - len(lines[0].lstrip())
    tree: dict[CallPath, int | None] = {}
    path: CallPath = ()
    for line in lines:
        symbol, calls = line.split()
        depth = (len(line) - len(line.lstrip()) - margin) // 2
        path = (*path[:depth], symbol)
        tree[path] = None if calls == "?" else int(calls)
    return tree


def build_hazard(build: Builder, hazard: Hazard, level: str, engine: str | None = None) -> Path:
    return build(hazard.source, flags=[level, NO_TAIL_CALLS, *hazard.flags], engine=engine)


def build_plugin(build: Builder, name: str, level: str = "-O2", engine: str | None = None) -> Path:
    flags = [level, NO_TAIL_CALLS, "-shared", "-fPIC", f"-DPLUGIN={name}", f"-Wl,-soname,lib{name}.so"]
    return build("plugin.c", flags=flags, name=f"lib{name}.so", engine=engine)


def skip_unless_supported(*flags: str) -> None:
    """Skips the test unless the compiler, without FLIP, links an empty program with these flags."""
    error = _link_empty_program(flags)
    if error is not None:
        pytest.skip(f"{CLANG} {' '.join(flags)} does not work here: {error}")


@functools.cache
def _link_empty_program(flags: tuple[str, ...]) -> str | None:
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "empty.c").write_text("int main(void) { return 0; }\n")
        result = run([CLANG, *flags, "empty.c"], cwd=Path(directory))
    return None if result.returncode == 0 else result.stderr.partition("\n")[0]


def skip_unless_counted(*events: PerfEvent) -> None:
    """Skips the test unless PAPI is installed, and the kernel lets a program count these events."""
    skip_unless_supported("-include", "papi.h", "-include", "perfmon/pfmlib.h", "-lpapi", "-lpfm")
    perf_event_open = {"x86_64": 298, "aarch64": 241}[platform.machine()]
    in_user_mode = 1 << 5 | 1 << 6  # exclude_kernel and exclude_hv
    libc = ctypes.CDLL(None, use_errno=True)
    for kind, number in events:
        attributes = struct.pack("IIQ24xQ16x", kind, 64, number, in_user_mode)
        descriptor = libc.syscall(perf_event_open, attributes, 0, -1, -1, ctypes.c_ulong(0))
        if descriptor < 0:
            reason = os.strerror(ctypes.get_errno())
            pytest.skip(f"the kernel does not count event {kind}:{number:#x}: {reason}")
        os.close(descriptor)


def symbol_addresses(binary: Path) -> dict[str, int]:
    lines = succeed(["nm", "--defined-only", binary]).splitlines()
    return {line.split()[2]: int(line.split()[0], 16) for line in lines}


def calls_by_address(report: Report) -> dict[int, int]:
    return {f["address"]: f["calls"] for f in report.functions if f["calls"]}


def flip_messages(result: Result) -> list[str]:
    return [line for line in result.stderr.splitlines() if line.startswith("flip: ")]


@functools.cache
def _run_without_flip(command: tuple[Word, ...], env: tuple[tuple[str, Word], ...]) -> Result:
    with tempfile.TemporaryDirectory() as directory:
        return run(command, env=dict(env), cwd=Path(directory))


def check_hazard(hazard: Hazard, program: Path, profile: Path, settings: Environment) -> Report:
    """Runs the program with and without FLIP, and checks all that `hazard` says."""
    command = (program, *hazard.arguments)
    plain = _run_without_flip(command, tuple(hazard.env.items()))
    assert plain.returncode == hazard.status, plain.stderr
    result = run_profiled(command, profile, env={**hazard.env, **settings})
    assert (result.returncode, result.stdout) == (plain.returncode, plain.stdout), result.stderr

    report = Report(profile)
    check_counts(hazard, report, result)
    check_edges(hazard, report)
    if settings.get("FLIP_OVERHEAD_TARGET") == "off" and not hazard.switches_stacks:
        check_exact_tree(hazard, report)
    assert report.json["processes"] == hazard.processes
    assert report.json["complete"] == (hazard.status >= 0)
    if not hazard.switches_stacks and not hazard.interrupts:
        assert [line for line in flip_messages(result) if "has no sleds itself" not in line] == []
    return report


def check_counts(hazard: Hazard, report: Report, result: Result) -> None:
    expected: Counter[str] = Counter()
    tree = parse_tree(hazard.tree)
    for path, calls in tree.items():
        expected[path[-1]] += calls or 0
    for symbol in [*hazard.interrupts, *(path[-1] for path, calls in tree.items() if calls is None)]:
        (expected[symbol],) = facts(result)[symbol]

    actual = {symbol: calls for symbol, calls in report.calls().items() if not GENERATED.match(symbol)}
    for symbol, least in hazard.at_least.items():
        assert actual.pop(symbol, 0) >= least, symbol
    assert actual == dict(+expected)
    assert [f["symbol"] for f in report.functions if f["calls"] and not f["calls_exact"]] == []


def _named_nodes(hazard: Hazard, report: Report) -> Iterator[tuple[CallPath, Json]]:
    """The nodes of the functions that `hazard.tree` names, with all other frames taken out of their paths."""
    named = {path[-1] for path in parse_tree(hazard.tree)}
    for path, node in report.nodes():
        if path[-1] in named:
            kept = named | {UNKNOWN_CALLERS, *hazard.interrupts}
            yield tuple(symbol for symbol in path if symbol in kept), node


def _edge(path: CallPath) -> tuple[str | None, str]:
    return (path[-2] if len(path) > 1 else None, path[-1])


def _only_throws(node: Json, report: Report) -> bool:
    """As a throw ends, libgcc overwrites the registers that it saved, and a sample gets wrong callers."""
    modules = [f["module"] or "" for f in report.functions if f["name"] == node["name"]]
    if any(module.startswith("libgcc_s") for module in modules):
        return True
    return not node["self_s"] and all(_only_throws(child, report) for child in node["children"])


def check_edges(hazard: Hazard, report: Report) -> None:
    """No time lies on a call that the program cannot make."""
    possible = {_edge(path) for path in parse_tree(hazard.tree)} | set(hazard.other_edges)
    impossible = {
        " > ".join(path): node["total_s"]
        for path, node in _named_nodes(hazard, report)
        if node["total_s"]
        and _edge(path) not in possible
        and _edge(path)[0] != UNKNOWN_CALLERS
        and not _only_throws(node, report)
    }
    assert impossible == {}


def folds(path: CallPath) -> bool:
    """Whether the last call repeats an outer one, with no new function in between."""
    *callers, function = path
    return any(f == function and set(callers[: i + 1]) == set(callers) for i, f in enumerate(callers))


def check_exact_tree(hazard: Hazard, report: Report) -> None:
    expected = parse_tree(hazard.tree)
    actual: Counter[CallPath] = Counter()
    for path, node in _named_nodes(hazard, report):
        if node["calls"] and not set(path) & set(hazard.interrupts):
            actual[path] += node["calls"]
            assert node["recursive"] == folds(path), path
    assert {" > ".join(path): calls for path, calls in actual.items()} == {
        " > ".join(path): actual.get(path) if calls is None else calls for path, calls in expected.items()
    }


def check_flat_memory(result: Result) -> None:
    """Compares the program's two readings, taken after a tenth of its work and at the end."""
    assert result.returncode == 0, result.stderr
    early_kb, late_kb = facts(result)["resident_kb"]
    assert late_kb - early_kb < 1024


def in_order(frames: Sequence[str], *wanted: str) -> bool:
    remaining = iter(frames)
    return all(name in remaining for name in wanted)
