"""The columns that each table always has. They are fields of the commands' JSON."""

from flip._tables import REAL, TEXT, TRUTH, WHOLE

FIGURES = {
    "name": TEXT,
    "calls": WHOLE,
    "self_s": REAL,
    "total_s": REAL,
    "time": TEXT,
    "self_time": TEXT,
    "calls_exact": TRUTH,
    "symbol": TEXT,
    "role": TEXT,
    "self_error_s": REAL,
    "total_error_s": REAL,
    "total_complete": TRUTH,
    "running_s": REAL,
    "blocked_s": REAL,
    "ready_s": REAL,
    "blocked_on": TEXT,
}
FUNCTIONS = {**FIGURES, "module": TEXT, "address": WHOLE, "file": TEXT, "line": WHOLE, "tier": TEXT}
NODES = {**FIGURES, "parent": WHOLE, "depth": WHOLE, "function": WHOLE, "recursive": TRUTH}
RANKS = {
    "rank": WHOLE,
    "host": TEXT,
    "pid": WHOLE,
    "ending": TEXT,
    "abort_code": WHOLE,
    "finalized": TRUTH,
    "wall_s": REAL,
    "mpi_s": REAL,
    "outside_mpi_s": REAL,
    "max_resident_bytes": WHOLE,
    "bytes_sent": WHOLE,
    "bytes_received": WHOLE,
}
MPI_CALLS = {
    "name": TEXT,
    "calls": WHOLE,
    "time_s": REAL,
    "time": TEXT,
    "min_s": REAL,
    "mean_s": REAL,
    "max_s": REAL,
    "imbalance": REAL,
    "messages": WHOLE,
    "bytes_sent": WHOLE,
    "bytes_received": WHOLE,
}
DEVICES = {"model": TEXT, "host": TEXT, "shared": TRUTH, "busy_s": REAL, "busy_share": REAL}
DEVICE_WORK = {
    "kind": TEXT,
    "name": TEXT,
    "count": WHOLE,
    "bytes": WHOLE,
    "device_s": REAL,
    "device_error_s": REAL,
    "device_time": TEXT,
    "waiting_s": REAL,
}
DEVICE_IDLE = {"function": TEXT, "caller": TEXT, "sampled_s": REAL, "samples": WHOLE}
MESSAGES = {"from": WHOLE, "to": WHOLE, "messages": WHOLE, "bytes": WHOLE}
WAITS = {"kind": TEXT, "rank": WHOLE, "cause_rank": WHOLE, "calls": WHOLE, "wait_s": REAL, "longest_s": REAL}
COUNTERS = {"name": TEXT, "symbol": TEXT, "module": TEXT, "calls": WHOLE, "basis": TEXT, "time_s": REAL}
METRICS = {"name": TEXT, "unit": TEXT, "basis": TEXT, "reason": TEXT, "whole_socket": TRUTH}
CURVE = {"target": REAL, "predicted_overhead": REAL, "coverage": REAL, "functions": WHOLE}
WHY = {"name": TEXT, "selected": TRUTH, "reason": TEXT, "overhead_if_added": REAL, "coverage_if_added": REAL}
_TIME_CHANGE = {"before_s": REAL, "after_s": REAL, "change": REAL, "verdict": TEXT}
CHANGES = {
    "name": TEXT,
    "calls.before": WHOLE,
    "calls.after": WHOLE,
    "calls.change": REAL,
    "calls.verdict": TEXT,
    **{f"{part}.{field}": kind for part in ("self", "total") for field, kind in _TIME_CHANGE.items()},
    "changed": TRUTH,
    "role": TEXT,
}
