"""What each profiler found in a run, read with its own tools, and how near that is to a reference."""

import csv
import re
import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from .profiles import read_profile
from .runs import PROFILE
from .tools import BenchError, call

LLVM_XRAY = "llvm-xray-19"
HEAVIEST = 10

# Each sample has the program's own address, which for one in the kernel is where the program entered it.
# That is where FLIP books the kernel's time.
PERF_RECORD = ["perf", "record", "--quiet", "--no-buildid-cache", "--event=cpu-clock/max-stack=1/"]
PERF_RECORD += ["--call-graph=fp", "--user-callchains", "--freq=997", "--"]
CALLGRIND = ["valgrind", "--tool=callgrind", "--callgrind-out-file=callgrind.out", "--compress-strings=no"]
CALLGRIND += ["--demangle=no", "--separate-recs=1", "--show-below-main=yes"]


@cache
def _symbols(executable: Path) -> list[tuple[int, str, str]]:
    """Address, symbol and name. Aliases, of which two tools may pick different ones, share a name."""
    mangled = call("nm", "--defined-only", "--no-sort", executable).splitlines()
    demangled = call("nm", "--defined-only", "--no-sort", "--demangle", executable).splitlines()
    by_address = {address: name for address, _, name in (line.split(maxsplit=2) for line in demangled)}
    return [(int(address, 16), symbol, by_address[address]) for address, _, symbol in map(str.split, mangled)]


@cache
def _names(executable: Path) -> dict[str, str]:
    return {symbol: name for _, symbol, name in _symbols(executable)}


@dataclass
class Reading:
    """By function. A stripped library has no names that all tools agree on, so each library is one entry."""

    executable: Path
    calls: Counter[str] = field(default_factory=Counter)
    self_time: Counter[str] = field(default_factory=Counter)  # In any unit.

    def add(self, symbol: str, calls: int = 0, self_time: int = 0, module: str | None = None) -> None:
        if module in (None, self.executable.name):
            name = _names(self.executable).get(symbol, symbol)
            self.calls[name] += calls
        else:
            name = f"all of {module}"
        self.self_time[name] += self_time

    def percent(self, name: str) -> float:
        return 100 * self.self_time[name] / self.self_time.total()

    def heaviest(self) -> list[str]:
        return [name for name, _ in self.self_time.most_common(HEAVIEST)]

    def calls_that_agree(self, oracle: "Reading") -> float | None:
        """As a fraction of the calls that either has. None without counts."""
        return (
            (self.calls & oracle.calls).total() / (self.calls | oracle.calls).total() if +self.calls else None
        )

    def points_from(self, perf: "Reading") -> float | None:
        """The largest difference in the share of either's heaviest functions. None without times."""
        if not +self.self_time:
            return None
        return max(abs(self.percent(name) - perf.percent(name)) for name in self.heaviest() + perf.heaviest())


def read_flip(folder: Path, reading: Reading) -> None:
    for function in read_profile(folder / PROFILE).functions:
        reading.add(function.symbol, function.calls or 0, round(function.running_s * 1e9), function.module)


def read_perf(folder: Path, reading: Reading) -> None:
    script = call("perf", "script", "--fields=ip,sym,dso", "--no-demangle", "--no-inline", cwd=folder)
    samples = re.findall(r"(?m)^\s*[0-9a-f]+ (\S+) \((.*)\)$", script)
    if not samples or ":u" in call("perf", "evlist", cwd=folder):
        raise BenchError("perf may not sample the kernel; be root, or set kernel.perf_event_paranoid to 1")
    for symbol, module in samples:
        reading.add(symbol, self_time=1, module=Path(module).name)


def read_oracle(folder: Path, reading: Reading) -> None:
    symbol_at = {address: symbol for address, symbol, _ in _symbols(reading.executable)}
    for address, calls in map(str.split, (folder / "counts").read_text().splitlines()):
        reading.add(symbol_at[int(address, 16)], int(calls))


def read_gprof(folder: Path, reading: Reading) -> None:
    text = call("gprof", "--brief", "--no-demangle", reading.executable, cwd=folder)
    flat, graph = text.split("Call graph")
    for seconds, symbol in re.findall(r"(?m)^ *[\d.]+ +[\d.]+ +([\d.]+) .* (\S+)$", flat):
        reading.add(symbol, self_time=round(float(seconds) * 100))
    # Only the call graph has recursive calls. Each caller's line stands above the function's own.
    for entry in graph.split("-" * 47):
        if own := re.search(r"(?m)^\[\d+\][ \d.+]* ([^ <\d]\S*) (<cycle \d+> )?\[\d+\]$", entry):
            callers = re.findall(r"(?m)^ +(?:[\d.]+ +[\d.]+ +)?(\d+)(?:/\d+)? +\D", entry[: own.start()])
            reading.add(own[1], sum(map(int, callers)))


def read_uftrace(folder: Path, reading: Reading) -> None:
    nanoseconds = {"us": 1e3, "ms": 1e6, "s": 1e9}
    report = call("uftrace", "report", "--demangle=no", "--output-fields=self,call", cwd=folder)
    for time, unit, calls, symbol in re.findall(r"(?m)^ *([\d.]+) +(us|ms|s) +(\d+) +(\S+)$", report):
        reading.add(symbol, int(calls), round(float(time) * nanoseconds[unit]))


def callgrind_calls(file: Path, program: Path) -> Iterator[tuple[str | None, str, int]]:
    """Caller, callee and count of the calls into the program. A caller in another module is None."""
    own = str(program.resolve())
    fields: dict[str, str] = {}
    for line in file.read_text().splitlines():
        key, _, value = line.partition("=")
        fields[key] = value
        # Without a `cob` line, the callee is in the caller's object.
        if key == "calls" and fields.pop("cob", fields["ob"]) == own:
            yield fields["fn"] if fields["ob"] == own else None, fields["cfn"], int(value.split()[0])


@cache
def _xray_symbols(executable: Path) -> dict[int, str]:
    sleds = call(LLVM_XRAY, "extract", executable)
    symbol_at = {address: symbol for address, symbol, _ in _symbols(executable)}
    found = re.findall(r"id: (\d+),.*? function: (\w+)", sleds)
    return {int(number): symbol_at[int(address, 16)] for number, address in found}


def _xray_output(folder: Path) -> Path:
    for path in folder.glob("xray-log.*"):
        return path
    raise BenchError("XRay wrote nothing")


def read_xray_trace(folder: Path, reading: Reading) -> None:
    log, symbols = _xray_output(folder), _xray_symbols(reading.executable)
    account = call(LLVM_XRAY, "account", log, "--format=csv", "--keep-going", "--deduce-sibling-calls")
    for row in csv.DictReader(account.splitlines()):
        reading.add(symbols[int(row["funcid"])], int(row["count"]))
    options = ["--keep-going", "--all-stacks", "--stack-format=flame", "--aggregation-type=time"]
    for line in call(LLVM_XRAY, "stack", log, *options).splitlines():
        *path, total = map(int, re.findall(r"\d+", line)[1:])
        for function, sign in zip(reversed(path), (1, -1), strict=False):
            reading.add(symbols[function], self_time=sign * total)
    reading.self_time = +reading.self_time  # A call whose exit is missing has no time, but its callees have.


def read_xray_profile(folder: Path, reading: Reading) -> None:
    """LLVM has no tool for it. A block is a header and records: a path from the leaf, 0, calls, time."""
    data, symbols = _xray_output(folder).read_bytes(), _xray_symbols(reading.executable)
    words = struct.unpack(f"{len(data) // 4}I", data)
    at = 8
    while at < len(words):
        end = at + words[at] // 4
        at += 4
        while at < end:
            symbol = symbols[words[at]]
            at = words.index(0, at) + 1
            reading.add(symbol, *struct.unpack_from("QQ", data, 4 * at))
            at += 4
