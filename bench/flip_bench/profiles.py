"""Reads a profile through `flip report --format json`."""

import json
from dataclasses import dataclass
from pathlib import Path

from .tools import call, flip


@dataclass(frozen=True)
class Function:
    symbol: str
    module: str
    address: int
    calls: int | None
    self_s: float
    time: str


@dataclass(frozen=True)
class Profile:
    estimated_overhead: float
    functions: list[Function]


def read_profile(path: Path) -> Profile:
    report = json.loads(call(flip(), "report", path, "--format", "json"))
    functions = [
        Function(f["symbol"], f["module"], int(f["address"], 16), f["calls"], f["self_s"] or 0.0, f["time"])
        for f in report["functions"]
    ]
    return Profile(report["overhead"]["estimated"], functions)
