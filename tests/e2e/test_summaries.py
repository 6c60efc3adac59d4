"""Headings, bounds and sums say no more than what holds."""

import json
import os
import re
import shutil

import pytest
from checks import NO_TAIL_CALLS
from export_readers import read_tau
from harness import FLIP, Report, facts, finish, flip, run_profiled, start, succeed, under_flip, wait_until
from test_mpi import installed
from test_trace_export import TIME_ALL, export_otf2


@pytest.fixture(scope="module")
def summed(build):
    driver = build("driver_library.c", flags=["-O1", "-shared", "-fPIC"], name="libdriver.so", sleds=False)
    return build("summed.c", flags=["-O1", NO_TAIL_CALLS, driver])


def text_of(*words):
    return " ".join(succeed([FLIP, *words], env={"COLUMNS": 1000}).split())


def json_of(*words):
    return json.loads(succeed([FLIP, *words, "--format", "json"]))


@pytest.mark.parametrize(
    ("script", "title"),
    [
        ("./a warming 1; ./a warming 2", "the sum of 2 commands: ./a warming 1; ./a warming 2"),
        ("./a warming; ./a warming; ./a warming", "the sum of 3 runs of ./a warming"),
        ("touch go; ./a steered", "./a steered"),
    ],
)
def test_a_sum_is_headed_as_one(summed, profile, script, title):
    (profile.parent / "a").symlink_to(summed)
    assert run_profiled(["sh", "-c", script + "; true", summed], profile).returncode == 0
    assert succeed([FLIP, "report", profile]).splitlines()[0] == "Profile of " + title
    assert f"cmd: {title}\n" in succeed([FLIP, "export", profile, "--format", "callgrind"])


@pytest.mark.parametrize(
    ("address", "settings", "warm_ups"),
    [
        ("profile", {}, None),
        ("profile", {"FLIP_PAUSED": 1}, None),
        ("shell", {}, None),
        ("pid", {}, 1),
        ("alone", {}, 2),
    ],
)
def test_a_reset_reaches_processes_that_have_ended(summed, profile, address, settings, warm_ups):
    script = '"$0" warming; "$0" steered & echo $! > pid; wait'
    process = start(under_flip(["sh", "-c", script, summed], profile), env=settings, cwd=profile.parent)
    pid = profile.parent / "pid"
    wait_until(lambda: (profile.parent / "ready").exists() and pid.exists() and pid.read_text(), process)
    own = pid.read_text().strip()
    words = {"profile": [profile], "shell": [process.pid], "pid": [own], "alone": ["--no-children", own]}[
        address
    ]
    succeed([FLIP, "ctl", *words, "on"])
    succeed([FLIP, "ctl", *words, "reset"])
    (profile.parent / "go").touch()
    assert finish(process).returncode == 0
    report = Report(profile)
    assert report.calls().get("warm_up") == warm_ups
    assert (report["step"]["calls"], report["step"]["calls_exact"]) == (1, True)
    assert ("covers only what came later" in text_of("report", profile)) == (warm_ups is None)


def test_the_longest_iteration_is_a_bound_unless_all_were_timed(summed, profile):
    result = run_profiled([summed, "rare_long_iteration"], profile)
    iterations = Report(profile)["iteration"]["iterations"]
    assert (iterations["min_s"], iterations["max_s"]) == (None, None)
    assert iterations["max_at_least_s"] > 0.1
    assert iterations["max_at_least_s"] <= Report(profile).json["wall_s"]
    assert re.search(r"≤\S+ \S+ ≥\S+ iteration", text_of("report", profile))

    timed = profile.with_name("timed.flip")
    result = run_profiled([summed, "rare_long_iteration"], timed, env={"FLIP_OVERHEAD_TARGET": "off"})
    assert Report(timed)["iteration"]["iterations"]["max_s"] > 0.99e-6 * facts(result)["long_us"][0]


def test_callers_and_callees_of_a_recursion_count_each_moment_once(summed, profile):
    assert run_profiled([summed, "recursion"], profile, env={"FLIP_OVERHEAD_TARGET": "off"}).returncode == 0
    whole = Report(profile)["descend"]
    edges = json_of("report", profile, "--callers", "descend", "--callees", "descend")
    callers = {row["name"]: row for row in edges["callers"]}
    assert {name: row["calls"] for name, row in callers.items()} == {
        "recursion": 10,
        "descend": 30,
        "detour": 30,
    }
    for column in ("total_s", "self_s"):
        assert callers["recursion"][column] == pytest.approx(whole[column])
        assert callers["descend"][column] == callers["detour"][column] == 0
    assert 0 < sum(row["total_s"] for row in edges["callees"]) <= whole["total_s"] + 1e-9


def test_tau_has_a_call_in_every_row_with_time(summed, profile):
    assert run_profiled([summed, "copying"], profile).returncode == 0
    succeed([FLIP, "export", profile, "--format", "tau", "-o", profile.parent / "tau"])
    _, rows = read_tau(profile.parent / "tau/profile.0.0.0")
    shown = [row for path, row in rows.items() if len(path) == 1 and row.calls > 0]
    assert sum(row.self_us for row in shown) == pytest.approx(1e6 * Report(profile).json["total_s"], abs=1)
    assert "CALLS_UNKNOWN" in max(shown, key=lambda row: row.self_us).groups


def test_a_truncated_trace_is_not_blamed_on_the_job(summed, profile):
    assert run_profiled([summed, "recursion"], profile, env=TIME_ALL).returncode == 0
    (trace,) = profile.glob("*.trace")
    os.truncate(trace, trace.stat().st_size - 5)
    warning = flip("export", profile, "--format", "perfetto").stderr
    assert "truncated" in warning
    assert "killed" not in warning


def test_times_are_unavailable_under_valgrind(summed, profile):
    if shutil.which("valgrind") is None:
        pytest.skip("valgrind is not installed")
    program = profile.with_name("app")
    succeed(["strip", "--strip-debug", summed, "-o", program])  # Valgrind may not know Clang's DWARF.
    assert run_profiled(["valgrind", "-q", "--tool=none", program, "warming"], profile).returncode == 0
    report = Report(profile)
    figures = [report["warm_up"][field] for field in ("calls", "self_s", "total_s", "running_s", "time")]
    assert figures == [1, None, None, None, "unavailable"]
    assert report.json["total_s"] is None
    assert "n/a n/a 1 warm_up" in text_of("report", profile)


@pytest.fixture(scope="module")
def run_corner(build):
    mpi = installed("mpich", build)

    def run_case(case, profile, env=None):
        assert mpi.profile(2, [mpi.build("mpi_corners.c", "-w"), case], profile, env).returncode == 0

    return run_case


@pytest.mark.parametrize("case", ["small_graph", "large_graph"])
def test_no_bytes_go_to_a_neighbour_that_is_none(run_corner, profile, case):
    run_corner(case, profile)
    calls = json_of("report", profile, "--mpi")["mpi"]["functions"]
    assert {c["name"]: (c["bytes_sent"], c["bytes_received"]) for c in calls if "Neighbor" in c["name"]} == {
        "MPI_Neighbor_alltoall": (20, 20),
        "MPI_Neighbor_allgather": (6, 6),
        "MPI_Neighbor_alltoallv": (14, 14),
    }


def test_a_freed_send_ends_and_a_freed_receive_makes_bytes_a_bound(run_corner, profile):
    run_corner("freed_requests", profile, TIME_ALL)
    (warning,) = Report(profile).json["warnings"]
    assert ("lower bounds" in warning["message"], warning["occurrences"]) == (True, 2)
    assert not [wait for wait in json_of("waits", profile)["waits"] if wait["path"][-1] == "MPI_Request_free"]
    export_otf2(profile, profile.parent / "otf2")
    events = succeed(["otf2-print", profile.parent / "otf2/traces.otf2"])
    assert (
        len(re.findall("^MPI_ISEND ", events, re.M))
        == len(re.findall("^MPI_ISEND_COMPLETE ", events, re.M))
        == 2
    )


def test_a_probe_waits_for_the_message_after_that_of_an_open_wildcard(run_corner, profile):
    run_corner("probe_behind_wildcard", profile, TIME_ALL)
    (wait,) = [wait for wait in json_of("waits", profile)["waits"] if wait["path"][-1] == "MPI_Probe"]
    assert wait["cause_path"][-2] == "send_second"


def test_waits_bound_what_polling_hides(run_corner, profile):
    run_corner("polling", profile, {"FLIP_TRACE": 1})
    assert json_of("waits", profile)["other_mpi_s"] > 0.1
    assert "such as polling" in text_of("waits", profile)
