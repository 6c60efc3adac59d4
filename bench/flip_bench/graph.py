"""The share of callgrind's call edges that `flip graph` finds, and the time that it takes."""

import json
import re
import shutil
import time
from argparse import Namespace
from pathlib import Path

from .readings import CALLGRIND, callgrind_calls
from .runs import Run, on_own_cores, scratch
from .table import Table
from .tools import BenchError, call, flip, progress
from .workloads import WORKLOADS, Workload

LEAST_SHARE = 0.99
MOST_SECONDS = 10.0

Edges = set[tuple[str, str]]  # By symbol.
Row = tuple[list[str], bool]


def callgrind_edges(file: Path, program: Path) -> Edges:
    """The calls from the program's own code to the program's own code. Callgrind counts tail calls too."""
    edges = set()
    for calling_part, called_part, _ in callgrind_calls(file, program):
        if calling_part:
            caller, callee = (re.sub(r"\.cold(\.\d+)?$", "", part) for part in (calling_part, called_part))
            if caller != callee or calling_part == called_part:
                edges.add((caller, callee))
    return edges


def missing_edges(graph: Path, edges: Edges) -> Edges:
    """Those for which the graph has no direct, tail or possible call."""
    nodes = json.loads(graph.read_text())["_CG"]["nodes"]
    ids: dict[str, set[str]] = {}
    for node_id, node in nodes.items():
        own = node["meta"]["flip"]
        # Callgrind names a function whose symbol has no size by its address.
        address = [f"{own['address']:#018x}"] if node["hasBody"] else []
        for name in [node["functionName"], *own.get("aliases", []), *address]:
            ids.setdefault(name, set()).add(node_id)

    def found(caller: str, callee: str) -> bool:
        return any(
            ids.get(callee, set()).intersection(nodes[node_id]["meta"]["flip"].get(kind, []))
            for node_id in ids.get(caller, [])
            for kind in ("direct", "tail", "possible")
        )

    return {edge for edge in edges if not found(*edge)}


def _compare(workload: Workload, executable: Path, options: Namespace) -> Row:
    with scratch() as parent:
        graph = parent / "graph.json"
        start = time.perf_counter()
        summary = call(flip(), "graph", executable, "-o", graph)
        seconds = time.perf_counter() - start

        # Valgrind 3.19 gives up on Clang's DWARF 5.
        copy = parent / executable.name
        call("objcopy", "--strip-debug", executable, copy)
        run = Run.of(workload, options.seconds, parent, [*CALLGRIND, copy]).finish()
        edges = callgrind_edges(run.folder / "callgrind.out", copy)
        if not edges:
            raise BenchError(f"callgrind saw no call inside {executable}")
        missing = missing_edges(graph, edges)

    for caller, callee in sorted(missing):
        progress(f"{workload.name}: no call from {caller} to {callee}")
    share = 1 - len(missing) / len(edges)
    functions, calls = (line.split()[0] for line in summary.splitlines()[:2])
    cells = [workload.name, functions, calls, f"{seconds:.2f}", f"{len(edges):,}", f"{share:.2%}"]
    return cells, share >= LEAST_SHARE and seconds < MOST_SECONDS


def run(options: Namespace) -> bool:
    if not shutil.which("valgrind"):
        raise BenchError("valgrind is missing; install it")
    workloads = [WORKLOADS[name] for name in options.programs]
    executables = {workload.recipe: workload.recipe.sleds() for workload in workloads}
    table = Table("Program", "Functions", "Calls", "Seconds", "Edges in callgrind", "Found")
    for cells, holds in on_own_cores(
        lambda w: _compare(w, executables[w.recipe], options), workloads, options.jobs
    ):
        table.add(*cells, holds=holds)
    return table.show(
        f"The graph is made without a profile. It must hold {LEAST_SHARE:.0%} of the edges that callgrind "
        f"sees inside the program, and take under {MOST_SECONDS:.0f} seconds of wall time, with writing."
    )
