"""FLIP's profiles as pandas tables, and regions for a profiled interpreter.

    profile = flip.load("app.flip")
    profile.functions.head()

    with flip.region("solve"):
        solve()

docs/python.md is the manual.
"""

from flip._errors import Error
from flip._regions import is_recording, snapshot, start, stop
from flip._scopes import phase, region

TYPE_CHECKING = False  # Importing it from `typing` would take longer than all the rest.
if TYPE_CHECKING:
    from flip._diff import Diff, diff
    from flip._native import __version__ as __version__
    from flip._profile import Profile, load
    from flip._selection import Selection, select
    from flip._tree import Node
else:
    # A program that only marks regions must load neither pandas nor the reader.
    _MODULES = {
        "Diff": "_diff",
        "diff": "_diff",
        "Profile": "_profile",
        "load": "_profile",
        "Selection": "_selection",
        "select": "_selection",
        "Node": "_tree",
        "__version__": "_native",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'flip' has no attribute {name!r}")
        import importlib

        return getattr(importlib.import_module(f"flip.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Diff",
    "Error",
    "Node",
    "Profile",
    "Selection",
    "diff",
    "is_recording",
    "load",
    "phase",
    "region",
    "select",
    "snapshot",
    "start",
    "stop",
]
