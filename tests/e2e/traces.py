"""The traces of a profile, as FLIP's reader sees them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from harness import BUILD_DIR, succeed

TRACE_DUMP = BUILD_DIR / "tests" / "trace_dump"


class Kind(IntEnum):
    ENTER = 0
    LEAVE = 1
    THREAD = 2
    LOSS_BEGIN = 3
    LOSS_END = 4
    SEND = 5
    SEND_DONE = 6
    RECEIVE_POSTED = 7
    RECEIVE = 8
    CANCELLED = 9
    PROBE = 10
    COLLECTIVE = 11
    COLLECTIVE_DONE = 12


class Event(NamedTuple):
    path: tuple[str, ...]
    kind: int
    time_ns: int
    node: int
    call_begin_ns: int
    is_cut: int
    tid: int
    lost_events: int
    is_team: int
    is_resumed: int
    communicator: int = 0
    peer: int = 0
    world_peer: int = 0
    tag: int = 0
    collective: int = 0
    sent: int = 0
    received: int = 0
    request: int = 0
    number: int = 0
    order: int = 0


class Offset(NamedTuple):
    local_ns: int
    offset_ns: int
    error_ns: int


class Communicator(NamedTuple):
    id: int
    rank: int
    group: tuple[int, ...]
    remote_group: tuple[int, ...]


@dataclass
class Trace:
    pid: int
    rank: int
    is_at_limit: int
    ends_early: int
    untimed_mpi_events: int
    offsets: list[Offset] = field(default_factory=list)
    communicators: list[Communicator] = field(default_factory=list)
    threads: list[list[Event]] = field(default_factory=list)

    def events(self, *kinds: Kind) -> list[Event]:
        return [event for thread in self.threads for event in thread if event.kind in kinds]

    def calls(self) -> Counter[str]:
        return Counter(e.path[-1] for e in self.events(Kind.ENTER) if not e.is_team and not e.is_resumed)


def _check_nesting(events: list[Event]) -> None:
    times = [event.time_ns for event in events]
    assert times == sorted(times)
    open_calls = []
    for event in events:
        if event.kind == Kind.ENTER:
            open_calls.append((event.node, event.time_ns))
        elif event.kind == Kind.LEAVE:
            assert open_calls.pop() == (event.node, event.call_begin_ns)
        elif event.kind >= Kind.SEND:
            assert open_calls[-1] == (event.node, event.call_begin_ns)
            assert event.path[-1].lower().startswith("mpi_")
    assert open_calls == []


def read_traces(profile: Path) -> list[Trace]:
    """By rank. Checks that each thread's events are in order and nested."""
    traces: list[Trace] = []
    paths: list[tuple[str, ...]] = []
    for line in succeed([TRACE_DUMP, profile]).splitlines():
        word, *fields = line.split("\t")
        if word == "event":
            traces[-1].threads[-1].append(Event(paths[int(fields[2])], *map(int, fields)))
        elif word == "node":
            paths.append((*paths[int(fields[0])], fields[1]) if paths else ())
        elif word == "thread":
            paths = []
            traces[-1].threads.append([])
        elif word == "communicator":
            local, remote = (tuple(map(int, group.split())) for group in fields[2:])
            traces[-1].communicators.append(Communicator(int(fields[0]), int(fields[1]), local, remote))
        elif word == "offset":
            traces[-1].offsets.append(Offset(*map(int, fields)))
        else:
            pid, rank, is_at_limit, ends_early, untimed = map(int, fields)
            traces.append(Trace(pid, rank, is_at_limit, ends_early, untimed))
    for trace in traces:
        for thread in trace.threads:
            _check_nesting(thread)
    return sorted(traces, key=lambda trace: trace.rank)
