"""`flip select` as a function."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

import pandas as pd

from flip import _columns, _native
from flip._arguments import Source, Text, percent, word, words
from flip._tables import table


class Selection:
    """A filter and its predicted effect. `summary` has every field of `flip select --format json`."""

    def __init__(self, filter: bytes, summary: bytes, text: bytes) -> None:
        self.summary: dict[str, Any] = json.loads(summary)
        self.filter: str = filter.decode(errors="surrogateescape")
        self.selected: list[str] = self.summary["selected"]
        self.predicted_overhead: float | None = self.summary["predicted_overhead"]
        self.coverage: float | None = self.summary["coverage"]
        self.warnings: list[str] = self.summary["warnings"]
        self.curve: pd.DataFrame = table(self.summary["curve"], _columns.CURVE)
        self.why: pd.DataFrame = table(self.summary["why"], _columns.WHY)
        self._text = text.decode(errors="replace")

    def __repr__(self) -> str:
        return "".join(f"Warning: {warning}\n" for warning in self.warnings) + self._text.rstrip()


def select(
    profiles: Source | Iterable[Source],
    target: str | None = None,
    *,
    tool: str | None = None,
    output: Text | None = None,
    cost_ns: float | None = None,
    calibration: Text | None = None,
    surveys: Source | Iterable[Source] = (),
    graph: Text | None = None,
    allow_gaps: bool = False,
    strategy: str = "best",
    min_duration: str | None = None,
    keep: str | Iterable[str] = (),
    drop: str | Iterable[str] = (),
    keep_queries: Text | Iterable[Text] = (),
    drop_queries: Text | Iterable[Text] = (),
    why: str | Iterable[str] = (),
    curve: bool = False,
    evaluate: Text | None = None,
) -> Selection:
    """Chooses the functions that `tool` can measure within `target`, such as "5%".

    The arguments are the options of `flip select`. Only `output` makes it write a file. Raises `flip.Error`.
    """
    if evaluate is not None and (
        output or keep or drop or keep_queries or drop_queries or strategy != "best"
    ):
        raise TypeError("evaluate takes a filter as it is: leave out output, strategy, keep and drop")
    if min_duration is not None and (evaluate is not None or strategy != "best"):
        raise TypeError("min_duration is a way to choose: leave out strategy and evaluate")
    return Selection(
        *_native.select(
            profiles=words(profiles),
            target=percent("target", target),
            tool=tool.lower() if tool else None,
            output=word(output),
            cost_ns=None if cost_ns is None else str(cost_ns),
            calibration=word(calibration),
            surveys=words(surveys),
            graph=word(graph),
            allow_gaps=bool(allow_gaps),
            strategy=strategy.lower(),
            min_duration=min_duration,
            keep=words(keep),
            drop=words(drop),
            keep_queries=words(keep_queries),
            drop_queries=words(drop_queries),
            why=words(why),
            curve=bool(curve),
            evaluate=word(evaluate),
        )
    )
