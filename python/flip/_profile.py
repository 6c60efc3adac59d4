"""A profile, as `flip report` sees it."""

from __future__ import annotations

import json
import os
import warnings
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from flip import _columns, _native, _notebook
from flip._errors import Error
from flip._tables import TEXT, WHOLE, Json, table
from flip._tree import Node, roots_of


class Profile:
    """A run, summed over its threads, processes and ranks. Each table is made when it is first used."""

    def __init__(
        self, path: str | os.PathLike[str], *, rank: int | None = None, thread: int | None = None
    ) -> None:
        for name, number in (("rank", rank), ("thread", thread)):
            if number is not None and not 0 <= number < 2**32:
                raise Error(f"there is no {name} {number}; count from 0")
        self._reader = _native.Reader(os.fsencode(Path(path).absolute()), rank, thread)
        self.path = Path(path).absolute()
        self.rank = rank
        self.thread = thread

    @cached_property
    def _report(self) -> Json:
        report: Json = json.loads(self._reader.report())
        return report

    @cached_property
    def _counters(self) -> Json:
        counters: Json = json.loads(self._reader.counters())
        return counters

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What `flip report --format json` says of the whole run, such as `wall_s` and `overhead`."""
        summary = {key: value for key, value in self._report.items() if key not in ("functions", "per_rank")}
        if "mpi" in summary:
            summary["mpi"] = {k: v for k, v in summary["mpi"].items() if k not in ("functions", "peers")}
        if "gpu" in summary:
            summary["gpu"] = {k: v for k, v in summary["gpu"].items() if not isinstance(v, list)}
        return summary

    @property
    def complete(self) -> bool:
        """False for a run that was killed, has crashed or is still going, or if ranks are missing."""
        return bool(self._report["complete"])

    @cached_property
    def functions(self) -> pd.DataFrame:
        """Each function and region that ran, the most self time first."""
        return table(self._report["functions"], _columns.FUNCTIONS)

    @cached_property
    def nodes(self) -> pd.DataFrame:
        """The call tree in preorder. `parent` is a row of this table, and `function` one of `functions`."""
        return table(json.loads(self._reader.nodes()), _columns.NODES)

    @cached_property
    def tree(self) -> list[Node]:
        """The roots of the call tree: `main` and thread functions."""
        return roots_of(json.loads(self._reader.nodes()))

    def _edges(self, name: str) -> Json:
        edges: Json = json.loads(self._reader.edges(name.encode(errors="surrogateescape")))
        return edges

    def callers(self, name: str) -> pd.DataFrame:
        """The function's time and calls under each of its callers."""
        return table(self._edges(name)["callers"], _columns.FIGURES)

    def callees(self, name: str) -> pd.DataFrame:
        """The time and calls of each function that it calls."""
        return table(self._edges(name)["callees"], _columns.FIGURES)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Each rank of a parallel job."""
        return table(self._report["per_rank"], _columns.RANKS)

    @cached_property
    def mpi_calls(self) -> pd.DataFrame:
        """The time and traffic of each MPI function."""
        return table(self._report.get("mpi", {}).get("functions", []), _columns.MPI_CALLS)

    @cached_property
    def messages(self) -> pd.DataFrame:
        """What each rank has sent to each other."""
        return table(self._report.get("mpi", {}).get("peers", []), _columns.MESSAGES)

    def _gpu_table(self, key: str, columns: dict[str, str], without: str = "") -> pd.DataFrame:
        rows = self._report.get("gpu", {}).get(key, [])
        return table([{k: v for k, v in row.items() if k != without} for row in rows], columns)

    @cached_property
    def devices(self) -> pd.DataFrame:
        """Each GPU, and how busy it was."""
        return self._gpu_table("devices", _columns.DEVICES, without="users")

    @cached_property
    def kernels(self) -> pd.DataFrame:
        """Each kernel of a GPU, the most time first."""
        return self._gpu_table("kernels", _columns.DEVICE_WORK, without="callers")

    @cached_property
    def device_work(self) -> pd.DataFrame:
        """The kernels, copies and waits of a GPU, by the call path that asked for them."""
        return self._gpu_table("paths", {**_columns.DEVICE_WORK, "caller": TEXT})

    @cached_property
    def device_idle(self) -> pd.DataFrame:
        """What the host ran while its GPUs were idle."""
        return self._gpu_table("while_idle", _columns.DEVICE_IDLE)

    @cached_property
    def waits(self) -> pd.DataFrame:
        """Who waited for whom in a run with `--trace`. It warns of what the trace lacks."""
        if self.rank is not None or self.thread is not None:
            raise Error(f"waits lie between ranks; load {self.path} without `rank` and `thread`")
        report = json.loads(self._reader.waits())
        for note in report["notes"]:
            warnings.warn(note, stacklevel=3)
        return table(report["waits"], _columns.WAITS)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """The events of `flip run --metrics`, with the whole run's count in `total`."""
        totals = self._counters["run"]["total"]
        rows = [{**metric, "total": totals[metric["name"]]} for metric in self._counters["metrics"]]
        return table(rows, {**_columns.METRICS, "total": WHOLE})

    def _counts(self, rows: list[Json], columns: dict[str, str]) -> pd.DataFrame:
        events = [metric["name"] for metric in self._counters["metrics"]]
        parts = ("self", "total", "self_error", "total_error")
        counts = {f"{part}.{event}": WHOLE for event in events for part in parts}
        return table(rows if events else [], {**columns, **counts})

    @cached_property
    def counters(self) -> pd.DataFrame:
        """Those events by region and function, in the columns `self.EVENT` and `total.EVENT`.

        `self_error.EVENT` and `total_error.EVENT` are two standard deviations of those that are estimated.
        """
        return self._counts(self._counters["regions"] + self._counters["functions"], _columns.COUNTERS)

    @cached_property
    def node_counters(self) -> pd.DataFrame:
        """The same by call path, in preorder. `parent` is a row of this table."""
        return self._counts(self._counters["nodes"], {**_columns.COUNTERS, "parent": WHOLE, "depth": WHOLE})

    @property
    def usage(self) -> dict[str, float] | None:
        """The resource usage of all processes."""
        usage: dict[str, float] | None = self._counters["usage"]
        return usage

    def flame_graph(self) -> str:
        """An HTML page that needs no other file."""
        return self._reader.flame_page().decode()

    def _repr_html_(self) -> str:
        return _notebook.frame(self.flame_graph())

    def __repr__(self) -> str:
        figures = f"{self._report['wall_s']:.3g} s, {len(self._report['functions']):,} functions"
        return f"<flip.Profile {str(self.path)!r}: {figures}{'' if self.complete else ', incomplete'}>"


def load(path: str | os.PathLike[str], *, rank: int | None = None, thread: int | None = None) -> Profile:
    """Reads a profile directory or a process file, or only one rank or thread of it. Raises `flip.Error`."""
    return Profile(path, rank=rank, thread=thread)
