"""Reads a profile through `flip report --format json`."""

import json
from dataclasses import dataclass
from pathlib import Path

from .tools import call, flip

UNKNOWN = "[unknown]"


@dataclass(frozen=True)
class Function:
    symbol: str
    module: str
    address: int
    calls: int | None
    self_s: float
    running_s: float
    tier: str | None


@dataclass(frozen=True)
class Profile:
    estimated_overhead: float
    counting_overhead: float  # A part of that.
    functions: list[Function]


def read_profile(path: Path) -> Profile:
    report = json.loads(call(flip(), "report", path, "--format", "json"))
    functions = [
        Function(
            symbol=function["symbol"] or UNKNOWN,
            module=function["module"] or UNKNOWN,
            address=function["address"] or 0,
            calls=function["calls"],
            self_s=function["self_s"],
            running_s=function["running_s"],
            tier=function["tier"],
        )
        for function in report["functions"]
    ]
    overhead = report["overhead"]
    return Profile(overhead["estimated"], overhead["counting_s"] / overhead["base_s"], functions)
