"""`flip diff` as a function."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from typing import Any

import pandas as pd

from flip import _columns, _native, _notebook
from flip._arguments import Source, percent, words
from flip._profile import Profile
from flip._tables import table


class Diff:
    """What has changed between two runs. `summary` has the other fields of `flip diff --format json`."""

    def __init__(self, summary: bytes, text: bytes, page: bytes) -> None:
        self.summary: dict[str, Any] = json.loads(summary)
        self.functions: pd.DataFrame = table(self.summary.pop("functions"), _columns.CHANGES)
        self.fails: bool = self.summary["fails"]
        self._text = text.decode(errors="replace")
        self._page = page.decode()

    @property
    def changed(self) -> pd.DataFrame:
        """The functions whose calls or self time have changed beyond noise."""
        return self.functions[self.functions["changed"]]

    def flame_graph(self) -> str:
        """A differential flame graph, as an HTML page that needs no other file."""
        return self._page

    def _repr_html_(self) -> str:
        return _notebook.frame(self._page)

    def __repr__(self) -> str:
        return self._text.rstrip()


def diff(
    before: Source,
    after: Source,
    *,
    fail_above: str | None = None,
    gate: str = "all",
    ignore: str | Iterable[str] = (),
    drift: str | None = None,
) -> Diff:
    """Compares two profiles. The arguments are the options of `flip diff`. Raises `flip.Error`."""
    if fail_above is None and (gate != "all" or ignore):
        raise TypeError('gate and ignore need fail_above, such as "5%"')
    first, second = (run if isinstance(run, Profile) else Profile(run) for run in (before, after))
    return Diff(
        *_native.diff(
            first._reader,
            second._reader,
            before_path=os.fsencode(first.path),
            after_path=os.fsencode(second.path),
            fail_above=percent("fail_above", fail_above),
            gate=gate.lower(),
            ignore=words(ignore),
            drift=percent("drift", drift),
        )
    )
