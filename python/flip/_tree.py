"""The call tree as objects."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from flip._tables import Json


@dataclass(eq=False)
class Node:
    """One call path. `id` is its row in `Profile.nodes`, and `function` its row in `Profile.functions`."""

    id: int
    name: str
    calls: int | None
    calls_exact: bool
    self_s: float
    total_s: float
    time: str
    self_time: str = field(repr=False)
    self_error_s: float = field(repr=False)
    total_error_s: float = field(repr=False)
    total_complete: bool | None = field(repr=False)
    running_s: float | None = field(repr=False)
    blocked_s: float | None = field(repr=False)
    ready_s: float | None = field(repr=False)
    blocked_on: str | None = field(repr=False)
    symbol: str | None = field(repr=False)
    role: str | None = field(repr=False)
    recursive: bool = field(repr=False)
    depth: int = field(repr=False)
    function: int | None = field(repr=False)
    parent: Node | None = field(repr=False)
    children: list[Node] = field(repr=False)  # The heaviest first.

    @property
    def path(self) -> tuple[str, ...]:
        """The names from its root down to itself."""
        names = []
        node: Node | None = self
        while node is not None:
            names.append(node.name)
            node = node.parent
        return tuple(reversed(names))

    def walk(self) -> Iterator[Node]:
        """This node and all below it, each before its children."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children))


def roots_of(rows: Sequence[Json]) -> list[Node]:
    """Links rows that come in preorder."""
    copied = Node.__dataclass_fields__.keys() - {"id", "parent", "children"}
    nodes: list[Node] = []
    roots: list[Node] = []
    for row in rows:
        parent = None if row["parent"] is None else nodes[row["parent"]]
        node = Node(id=len(nodes), parent=parent, children=[], **{name: row[name] for name in copied})
        (roots if parent is None else parent.children).append(node)
        nodes.append(node)
    return roots
