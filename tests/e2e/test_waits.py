"""`flip waits` on a program with planted waits, which measures between what bounds they lie."""

from __future__ import annotations

import csv
import json
import re
import shutil
from collections import Counter, defaultdict, namedtuple

import pytest
from harness import FLIP, flip, run_profiled, succeed
from test_mpi import installed

TRACE = {"FLIP_TRACE": 1}
PLANTED_S = 0.080
CLOCK_ERROR_S = 0.0001  # Between the program's clock and FLIP's.

Call = namedtuple("Call", "before_s inside_s after_s")

# For each function of waits.c: the kind, the ranks that wait and their call, the late rank and its call.
PLANTED = {
    "late_sender": ("late_sender", [0], "Recv", 1, "Send"),
    "large_send": ("late_receiver", [1], "Send", 2, "Recv"),
    "late_posting": ("late_receiver", [0], "Wait", 2, "Irecv"),
    "two_senders": ("late_sender", [0], "Waitall", 2, "Isend"),
    "any_source": ("late_sender", [0], "Recv", 2, "Send"),
    "wildcard_first": ("late_sender", [0], "Recv", 1, "Send"),
    "copied_communicator": ("late_sender", [1], "Recv", 2, "Send"),
    "probing": ("late_sender", [1], "Probe", 0, "Send"),
    "persistent": ("late_sender", [0], "Wait", 2, "Start"),
    "exchange": ("late_sender", [0], "Sendrecv", 1, "Sendrecv"),
    "barrier": ("barrier", [0, 2], "Barrier", 1, "Barrier"),
    "part_barrier": ("barrier", [0], "Barrier", 2, "Barrier"),
    "allreduce": ("n_to_n", [1, 2], "Allreduce", 0, "Allreduce"),
    "started_allreduce": ("n_to_n", [0, 1], "Wait", 2, "Iallreduce"),
    "reduce": ("early_reduce", [1], "Reduce", 2, "Reduce"),
    "broadcast": ("late_broadcast", [0, 2], "Bcast", 1, "Bcast"),
    "broadcast_across": ("late_broadcast", [1], "Bcast", 0, "Bcast"),
    "scan": ("early_scan", [2], "Scan", 1, "Scan"),
}


def waits_of(profile):
    return json.loads(succeed([FLIP, "waits", profile, "--format", "json"]))


def planted_rows(report):
    """Seconds by all that tells rows apart, without the barriers between the cases."""
    return {
        (w["kind"], w["rank"], tuple(w["path"]), w["cause_rank"], tuple(w["cause_path"])): w["wait_s"]
        for w in report["waits"]
        if "line_up" not in w["path"]
    }


def record(mpi, profile):
    """Returns the calls that the program observed, by case, rank and function."""
    result = mpi.profile(3, [mpi.build("waits.c")], profile, TRACE)
    assert result.returncode == 0, result.stderr
    calls = defaultdict(list)
    for case, rank, function, *times_us in re.findall(
        r"call (\w+) (\d) (\w+) (\d+) (\d+) (\d+)\n", result.stderr
    ):
        calls[case, int(rank), function].append(Call(*(int(us) / 1e6 for us in times_us)))
    return dict(calls)


@pytest.mark.parametrize("family", ["openmpi", "mpich"])
def test_planted_waits_come_back_at_the_default_target(family, build, profile):
    calls = record(installed(family, build), profile)
    report = waits_of(profile)
    assert (report["complete"], report["notes"], report["operations"]["unmatched"]) == (True, [], 0)
    found = planted_rows(report)

    for (_, rank, (*_, case, call), cause_rank, (*_, cause_case, cause_call)), found_s in found.items():
        cause = calls[cause_case, cause_rank, cause_call][-1]
        most_s = sum(
            max(min(cause.inside_s, own.after_s) - own.before_s, 0) for own in calls[case, rank, call]
        )
        assert found_s < most_s + CLOCK_ERROR_S, (case, rank, call)

    for case, (kind, ranks, call, late_rank, late_call) in PLANTED.items():
        path, late_path = (("main", "planted", case, f"MPI_{name}") for name in (call, late_call))
        for rank in ranks:
            least_s = (
                calls[case, late_rank, late_path[-1]][-1].before_s - calls[case, rank, path[-1]][0].inside_s
            )
            assert least_s > PLANTED_S - CLOCK_ERROR_S
            assert found.pop((kind, rank, path, late_rank, late_path), 0) > least_s - CLOCK_ERROR_S, (
                case,
                rank,
            )
        assert [row for row in found if row[2][2] == case and row[3] == late_rank] == []


@pytest.fixture(scope="module")
def job(build, tmp_path_factory):
    profile = tmp_path_factory.mktemp("waits") / "waits.flip"
    record(installed("openmpi", build), profile)
    return profile


def test_all_formats_tell_the_same(job):
    report = waits_of(job)
    by_kind = Counter()
    for wait in report["waits"]:
        by_kind[wait["kind"]] += wait["wait_s"]
    assert report["wait_s_by_kind"] == pytest.approx(by_kind)
    assert sum(by_kind.values()) == pytest.approx(report["wait_s"])
    assert report["wait_s"] <= report["analyzed_s"]

    rows = csv.DictReader(succeed([FLIP, "waits", job, "--format", "CSV"]).splitlines())
    assert [(r["kind"], int(r["cause_rank"]), float(r["wait_s"]), r["path"].split(" > ")) for r in rows] == [
        (w["kind"], w["cause_rank"], w["wait_s"], w["path"]) for w in report["waits"]
    ]

    lines = [line.strip() for line in succeed([FLIP, "waits", job, "-n", 0]).splitlines()]
    (at,) = (i for i, line in enumerate(lines) if line.endswith("s  main > planted > large_send > MPI_Send"))
    assert lines[at + 1 : at + 3] == [
        "late receiver in 1 call on rank 1",
        "100.0% for rank 2 to reach main > planted > large_send > MPI_Recv",
    ]
    assert re.search(r"… and \d+ more; -n 0 shows all", succeed([FLIP, "waits", job, "-n", 1]))


def test_without_one_ranks_trace_nothing_is_guessed(job, profile):
    shutil.copytree(job, profile)
    for file in profile.glob("*.process"):
        if (
            json.loads(succeed([FLIP, "report", file, "--ranks", "--format", "json"]))["per_rank"][0]["rank"]
            == 2
        ):
            file.with_suffix(".trace").unlink()
    whole, part = waits_of(job), waits_of(profile)
    assert (part["complete"], part["trace"]["untraced_ranks"]) == (False, [[2, 2]])
    assert part["operations"]["unmatched"] > 0 and part["operations"]["unmatched_s"] > PLANTED_S

    cases = {path[2] for _, _, path, _, _ in planted_rows(part)}
    assert cases >= {"late_sender", "exchange", "broadcast"}
    assert not cases & {"large_send", "any_source", "barrier", "allreduce", "reduce"}
    for key, seconds in planted_rows(part).items():
        # In that Waitall the wait for rank 1 was hidden behind the one for rank 2.
        assert "two_senders" in key[2] or planted_rows(whole)[key] == seconds
    assert "There is no trace of rank 2." in succeed([FLIP, "waits", profile])
    assert "warning: There is no trace of rank 2." in flip("waits", profile, "--format", "csv").stderr


def test_calls_that_were_only_counted_are_reported(build, profile):
    mpich = installed("mpich", build)
    assert (
        mpich.profile(1, [mpich.build("waits.c"), "many"], profile, {**TRACE, "ROUNDS": 50_000}).returncode
        == 0
    )
    report = waits_of(profile)
    assert not report["complete"] and report["trace"]["untimed_mpi_events"] > 0
    assert (report["operations"]["reversed"], report["waits"]) == (0, [])
    assert "a higher --target records more" in " ".join(succeed([FLIP, "waits", profile]).split())


@pytest.mark.parametrize(
    ("env", "message"), [({}, "holds no trace; record one with"), (TRACE, "has no ranks of MPI")]
)
def test_a_profile_that_cannot_have_waits_is_refused(build, profile, env, message):
    assert run_profiled([build("simple.c")], profile, env=env).returncode == 0
    result = flip("waits", profile)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
