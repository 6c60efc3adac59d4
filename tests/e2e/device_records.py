"""Reads what a profile says about devices, straight from docs/format.md and with none of FLIP's code."""

from __future__ import annotations

import math
import struct
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

KINDS = ["kernel", "to device", "to host", "on device", "on host", "fill", "graph", "wait"]
IN_GRAPH, BLOCKS, COUNT_IS_ESTIMATED = 1, 2, 4
FIGURES = ["count", "failed", "bytes", "timed", "device_ns", "error_ns", "waiting_ns", "after_one_launch"]


def strings(body):
    found = []
    while body:
        (size,) = struct.unpack_from("<I", body)
        found.append(body[4 : 4 + size].decode(errors="replace"))
        body = body[4 + size :]
    return found


def pieces(data, header):
    """The tags and bodies of a process file's records, or of a trace's chunks."""
    offset = 16
    while offset + struct.calcsize(header) <= len(data):
        tag, size, *_ = struct.unpack_from(header, data, offset)
        offset += struct.calcsize(header) + size
        yield tag, data[offset - size : offset]


@dataclass
class Row:
    kind: str
    name: str
    path: tuple[str, ...]  # The symbols, outermost first. A function without one is "?".
    flags: int
    device: int
    figures: dict[str, int]


@dataclass
class Devices:
    devices: list[dict] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    idle: list[tuple[tuple[str, ...], int]] = field(default_factory=list)  # Paths and their ns.
    dropped: int = 0

    def total(self, kind=None, name="", under=None, flags=0):
        """The summed figures of the rows that have `name` in theirs, and `under` in a caller's."""
        rows = [
            row
            for row in self.rows
            if kind in (None, row.kind)
            and name in row.name
            and row.flags & flags == flags
            and (under is None or any(under in symbol for symbol in row.path))
        ]
        sums = {figure: sum(row.figures[figure] for row in rows) for figure in FIGURES}
        return sums | {"error_ns": math.hypot(*(row.figures["error_ns"] for row in rows))}

    def kernels(self, figure):
        sums = Counter()
        for row in self.rows:
            if row.kind == "kernel":
                sums[row.name] += row.figures[figure]
        return sums

    def idle_ns(self, under):
        return sum(ns for path, ns in self.idle if any(under in symbol for symbol in path))


def read_process(data, found):
    records = list(pieces(data, "<II"))
    symbols = {struct.unpack_from("<Q", body)[0]: strings(body[16:])[0] for tag, body in records if tag == 4}
    paths = []
    for tag, body in records:
        if tag == 6:
            paths = []
        elif tag == 7:
            key, parent = struct.unpack_from("<QI", body)
            paths.append((*paths[parent], symbols.get(key, "?")) if paths else ())
        elif tag == 48:
            names = ["api", "number", "busy_ns", "busy_error_ns", "active_ns", "model", "identity"]
            found.devices.append(
                dict(zip(names, [*struct.unpack_from("<II3Q", body), *strings(body[32:])], strict=True))
            )
        elif tag == 49:
            node, device, kind, flags, *figures = struct.unpack_from("<4I8Q", body)
            named = dict(zip(FIGURES, figures, strict=True))
            found.rows.append(Row(KINDS[kind], strings(body[80:])[0], paths[node], flags, device, named))
        elif tag == 50:
            node, _, _, weight_ns = struct.unpack_from("<IIQQ", body)
            found.idle.append((paths[node], weight_ns))
        elif tag == 51:
            found.dropped += struct.unpack_from("<Q", body)[0]


def read_devices(profile: Path) -> Devices:
    found = Devices()
    for path in sorted(profile.glob("*.process")):
        read_process(path.read_bytes(), found)
    return found


def read_spans(profile: Path) -> list[dict]:
    """The device spans of a profile's one trace. Their times are in cycles."""
    (trace,) = profile.glob("*.trace")
    names, spans = [], []
    for tag, body in pieces(trace.read_bytes(), "<IIQ"):
        if tag == 8:
            names.append(body.decode())
        elif tag == 9:
            for launch, begin, end, size, name, _, stream, _, kind, _ in struct.iter_unpack("<4Q6I", body):
                spans.append(
                    {
                        "launch": launch,
                        "begin": begin,
                        "end": end,
                        "bytes": size,
                        "name": names[name],
                        "stream": stream,
                        "kind": KINDS[kind],
                    }
                )
    return spans
