"""Readers of other tools' formats, written from the formats' descriptions. They share no code with FLIP."""

from __future__ import annotations

import json
import re
import struct
import tarfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

CallPath = tuple[str, ...]

_CUBE_TYPES = {"DOUBLE": "d", "FLOAT": "d", "INTEGER": "q", "INT64": "q", "UINT64": "Q", "INT32": "i"}


class Cube:
    def __init__(self, file: Path) -> None:
        with tarfile.open(file) as tar:
            self._members = {m.name: data.read() for m in tar if (data := tar.extractfile(m))}
        self.anchor = ElementTree.fromstring(self._members["anchor.xml"])
        self.regions = {region.get("id"): region for region in self.anchor.iter("region")}
        self.metrics = {metric.findtext("uniq_name"): metric for metric in self.anchor.iter("metric")}
        self.cnodes = list(self.anchor.iter("cnode"))
        by_number = {
            int(location.attrib["Id"]): (int(group.findtext("rank", "")), int(location.findtext("rank", "")))
            for group in self.anchor.iter("locationgroup")
            for location in group.iter("location")
        }
        self.locations = [
            by_number[number] for number in range(len(by_number))
        ]  # Each is a rank and a thread.

    def name(self, cnode: Element) -> str:
        return self.regions[cnode.get("calleeId")].findtext("name", "")

    def _families(self, cnode: Element) -> list[Element]:
        children = cnode.findall("cnode")
        return children + [below for child in children for below in self._families(child)]

    def stored(self, name: str) -> dict[Element, list[float]]:
        metric = self.metrics[name]
        index, data = (self._members[f"{metric.get('id')}.{kind}"] for kind in ("index", "data"))
        magic, one, _, kind, rows = struct.unpack_from("<11sIHBI", index)
        assert (magic, one, kind, data[:10]) == (b"CUBEX.INDEX", 1, 1, b"CUBEX.DATA")
        order = self.cnodes
        if metric.get("type") == "INCLUSIVE":
            order = [
                c for root in self.anchor.findall("program/cnode") for c in [root, *self._families(root)]
            ]
        values = {cnode: [0.0] * len(self.locations) for cnode in self.cnodes}
        row_format = f"<{len(self.locations)}{_CUBE_TYPES[metric.findtext('dtype', '')]}"
        positions = struct.unpack(f"<{rows}I", index[22:])
        for position, row in zip(positions, struct.iter_unpack(row_format, data[10:]), strict=True):
            values[order[position]] = list(row)
        return values

    def exclusive(self, name: str) -> dict[Element, list[float]]:
        stored = self.stored(name)
        if self.metrics[name].get("type") != "INCLUSIVE":
            return stored
        return {
            cnode: [
                own - sum(stored[child][i] for child in cnode.findall("cnode")) for i, own in enumerate(row)
            ]
            for cnode, row in stored.items()
        }


@dataclass(frozen=True)
class TauRow:
    calls: float
    calls_made: float
    self_us: float
    total_us: float
    groups: frozenset[str]


def read_tau(file: Path) -> tuple[dict[str, str], dict[CallPath, TauRow]]:
    """The metadata, and the rows. That of a function has a path of one frame."""
    first, heading, *lines = file.read_text(encoding="utf-8").split("\n")
    count, kind = first.split()
    assert kind == "templated_functions_MULTI_TIME"
    attributes = ElementTree.fromstring(heading[heading.index("<metadata>") :])
    rows = {}
    for line in lines[: int(count)]:
        row = re.fullmatch(r'"([^"]*)" (\S+) (\S+) (\S+) (\S+) 0 GROUP="([^"]*)" ', line)
        assert row, line
        path = tuple(frame.strip() for frame in row[1].split("=>"))
        assert path not in rows
        groups = frozenset(group.strip() for group in row[6].split("|"))
        rows[path] = TauRow(float(row[2]), float(row[3]), float(row[4]), float(row[5]), groups)
    assert lines[int(count)] == "0 aggregates"
    return {a.findtext("name", ""): a.findtext("value", "") for a in attributes}, rows


def read_folded(file: Path) -> list[tuple[CallPath, int]]:
    stacks = []
    for line in file.read_text(encoding="utf-8").split("\n")[:-1]:
        stack, weight = line.rsplit(" ", 1)
        assert not re.search(r" [\d.]+$", stack), "flamegraph.pl would take this for two weights"
        stacks.append((tuple(stack.split(";")), int(weight)))
    return stacks


def read_hatchet(file: Path) -> list[dict[str, Any]]:
    """The rows of Caliper's json-split, each with its `path`."""
    split = json.loads(file.read_text(encoding="ascii"))
    tree = "source.function#callpath.address"
    assert [not about["is_value"] for about in split["column_metadata"]] == [
        c == tree for c in split["columns"]
    ]
    paths: list[CallPath] = []
    for node in split["nodes"]:
        assert node["column"] == tree
        paths.append((*(paths[node["parent"]] if "parent" in node else ()), node["label"]))
    rows = [dict(zip(split["columns"], cells, strict=True)) for cells in split["data"]]
    assert len({(paths[row[tree]], row["mpi.rank"]) for row in rows}) == len(rows)
    return [row | {"path": paths[row[tree]]} for row in rows]


Point = tuple[tuple[str, float], ...]


def read_extrap(file: Path) -> dict[tuple[str, CallPath], dict[Point, list[float]]]:
    """The repetitions, by metric and call path, and then by point."""
    series: dict[tuple[str, CallPath], dict[Point, list[float]]] = defaultdict(dict)
    for line in map(json.loads, file.read_text(encoding="ascii").splitlines()):
        points = series[line["metric"], tuple(line["callpath"].split("->"))]
        points.setdefault(tuple(line["params"].items()), []).extend(line["value"])
    assert len({frozenset(points) for points in series.values()}) == 1, (
        "Extra-P needs each path at each point"
    )
    return dict(series)
