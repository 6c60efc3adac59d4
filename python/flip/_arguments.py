"""Python's values as the words that the `flip` command would get."""

from __future__ import annotations

import os
from collections.abc import Iterable

from flip._errors import Error
from flip._profile import Profile

Text = str | os.PathLike[str]
Source = Profile | Text


def word(value: Source | None) -> bytes:
    if isinstance(value, Profile):
        if value.rank is not None or value.thread is not None:
            raise Error(f"this takes whole profiles; load {value.path} without `rank` and `thread`")
        value = value.path
    return b"" if value is None else os.fsencode(value)


def words(values: Source | Iterable[Source]) -> list[bytes]:
    """One value stands for a list of one."""
    if isinstance(values, str | os.PathLike | Profile):
        return [word(values)]
    return [word(value) for value in values]


def percent(name: str, value: str | None) -> str | None:
    """Results are fractions, so a bare number could be meant either way."""
    if value is not None and not isinstance(value, str):
        raise TypeError(f'{name} is a percentage such as "5%", not {value!r}')
    return value
