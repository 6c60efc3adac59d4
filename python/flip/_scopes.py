"""Regions and phases, as context managers and as decorators."""

from __future__ import annotations

from flip._regions import Phase, Region

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import ParamSpec, TypeVar

    Parameters = ParamSpec("Parameters")
    Result = TypeVar("Result")

# The flags of a generator's, a coroutine's and an asynchronous generator's code. `inspect` is slow to import.
_SUSPENDS = 0x20 | 0x80 | 0x200


def _decorate(scope: Region | Phase, function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    import functools

    if hasattr(function, "__code__") and function.__code__.co_flags & _SUSPENDS:
        raise TypeError(
            f"{function.__qualname__} returns before its body runs, so a region around it would be empty; "
            "put `with flip.region(...)` inside it, between its `yield`s or `await`s"
        )

    @functools.wraps(function)
    def in_scope(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        with scope:
            return function(*arguments, **keywords)

    return in_scope


class region(Region):
    """Names a node of the call tree, as `with flip.region("name")` or `@flip.region("name")`.

    It does nothing unless the interpreter runs under `flip run`.
    """

    __slots__ = ()

    def __call__(self, function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        return _decorate(self, function)


class phase(Phase):
    """A region that also reports its shortest, mean and longest iteration."""

    __slots__ = ()

    def __call__(self, function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        return _decorate(self, function)
