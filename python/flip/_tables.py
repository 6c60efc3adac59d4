"""From the rows of FLIP's JSON to pandas tables, in which what is unknown is NA."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

Json = dict[str, Any]

# Nullable types, so that an unknown count neither becomes 0 nor turns its column into floats.
TEXT, WHOLE, REAL, TRUTH = "string", "Int64", "Float64", "boolean"


def _flatten(row: Json, prefix: str = "") -> Json:
    flat: Json = {}
    for key, value in row.items():
        if isinstance(value, dict):
            flat.update(_flatten(value, f"{prefix}{key}."))
        else:
            flat[prefix + key] = value
    return flat


def _column(values: list[Any], dtype: str | None) -> pd.Series:
    if any(isinstance(value, list) for value in values):
        return pd.Series(values, dtype=object)
    return pd.Series(pd.array(values, dtype=dtype))


def table(rows: Sequence[Json], columns: Mapping[str, str]) -> pd.DataFrame:
    """A column for each field, with dots in the names of nested ones.

    `columns` come first, and have their types even without a row or a known value. Other fields follow, with
    the types of their values, unless no row has a value for them.
    """
    flat = [_flatten(row) for row in rows]
    known = (key for row in flat for key, value in row.items() if value is not None)
    names = dict.fromkeys([*columns, *known])
    return pd.DataFrame({name: _column([row.get(name) for row in flat], columns.get(name)) for name in names})
