"""Time that a thread spends blocked, waiting for a core or suspended, and the errors of sampled times."""

import os
import platform
import signal
import time
from pathlib import Path

import pytest
from checks import MODES, NO_TAIL_CALLS, flip_messages, in_order
from harness import REPOSITORY, Report, facts, finish, flip, run, run_profiled, start, under_flip, wait_until

WAIT_S = 0.2
each_target = pytest.mark.parametrize("mode", ["0", "3%"])


@pytest.fixture
def program(build):
    return lambda level="-O2": build("off_core.c", flags=[level, NO_TAIL_CALLS])


def split_report(profile):
    report = Report(profile)
    rows = [*report.functions, *(node for _, node in report.nodes())]
    for row, whole in [(report.json, "total_s"), *((row, "self_s") for row in rows)]:
        assert row["running_s"] + row["ready_s"] + row["blocked_s"] == pytest.approx(row[whole])
    return report


@pytest.fixture
def workload(program, profile):
    def run_case(case, mode, level="-O2"):
        result = run_profiled([program(level), case], profile, env=MODES[mode])
        assert (result.returncode, flip_messages(result)) == (0, []), result.stderr
        return split_report(profile)

    return run_case


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs the native engine")
@pytest.mark.parametrize("mode", ["0", "off"])
def test_a_sleep_after_a_tail_call_is_in_the_total_or_marked(build, profile, mode):
    program = build("tail_callers.c", flags=["-O2"])
    assert run_profiled([program, "blocked"], profile, env=MODES[mode]).returncode == 0
    report = Report(profile)
    for name in ["ends_in_libc", "ends_in_napping"]:
        assert report[name]["total_s"] > 0.15 or report[name]["total_complete"] is False, name
    assert report["naps"]["total_complete"] and report["blocked"]["total_complete"]


@each_target
def test_says_what_each_function_was_blocked_on(workload, profile, mode):
    report = workload("causes", mode)
    expected = {
        "read_pipe": "file",
        "read_socket": "network",
        "poll_pipe": "file",
        "select_socket": "network",
        "epoll_socket": "network",
        "join_thread": "lock",
        "nap": "sleep",
        "reap": "child",
    }
    assert {name: report[name]["blocked_on"] for name in expected} == expected
    assert [name for name in expected if report[name]["blocked_s"] < WAIT_S / 2] == []
    assert report.json["blocked_on_s"]["network"] > 2 * WAIT_S
    text = flip("report", profile, "--limit", "0").stdout
    assert "the network" in text
    assert any(line.split()[-2:] == ["child", "reap"] for line in text.splitlines())


@each_target
def test_function_too_hot_to_time_keeps_its_sleep(workload, mode):
    report = workload("hot_sleeper", mode)
    assert report["sometimes_sleeps"]["tier"] == "counted"
    assert report["sometimes_sleeps"]["blocked_s"] > 0.45
    assert report["hot_sleeper"]["blocked_s"] < 0.05


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_finds_callers_without_being_told_the_frame_pointer(workload, level):
    blocked = {path: node["blocked_s"] for path, node in workload("frames", "0", level).nodes()}
    for name in ["with_array", "through_pointer"]:
        assert blocked["main", "frames", name] > WAIT_S / 2


@each_target
def test_waiting_for_a_core_is_neither_running_nor_blocked(workload, mode):
    report = workload("one_core", mode)
    compute = report["compute"]
    assert compute["running_s"] == pytest.approx(0.4, rel=0.25)
    assert report.json["running_s"] == pytest.approx(0.4, rel=0.15)
    assert compute["ready_s"] > compute["running_s"]
    assert compute["blocked_s"] + report["crowded"]["self_s"] < compute["self_s"] / 10


@each_target
def test_suspension_is_no_functions_time(program, profile, mode):
    process = start(under_flip([program(), "is_stopped"], profile), env=MODES[mode])
    tasks = Path(f"/proc/{process.pid}/task")
    wait_until(lambda: all(") T " in (task / "stat").read_text() for task in tasks.iterdir()), process)
    time.sleep(1)
    process.send_signal(signal.SIGCONT)
    assert finish(process).returncode == 0
    report = split_report(profile)
    suspended_s = report.json["blocked_on_s"]["suspended"]
    assert suspended_s > 0.9
    assert report["is_stopped"]["total_s"] <= report.json["total_s"] - suspended_s + 1e-6
    assert report["is_stopped"]["blocked_s"] < 0.1
    assert report.json["running_s"] == pytest.approx(0.1, rel=0.2)


@each_target
def test_tasks_on_stacks_of_their_own_keep_their_time(workload, mode):
    report = workload("schedule", mode)
    assert report["sleeping_task"]["blocked_s"] > 0.24
    assert report["working_task"]["running_s"] > 0.15
    assert report["schedule"]["blocked_s"] + report["working_task"]["blocked_s"] < 0.06
    assert report["sleeping_task"]["time"] != "measured"
    assert [path for path, _ in report.nodes() if {"sleeping_task", "working_task"} <= set(path)] == []


def test_threads_that_wake_and_vanish_during_a_look(workload):
    report = workload("fleeting", "0")
    assert report["nap"]["calls"] == 5000
    sleeps = [path for path, node in report.nodes() if node["blocked_on"] == "sleep"]
    assert sleeps == [("doze", "nap")]


def test_each_of_many_sleepers_is_found(workload):
    assert workload("crowd", "0")["nap"]["blocked_s"] > 200 * 5 * WAIT_S * 0.7


@each_target
def test_blocked_time_follows_regions_and_stops(workload, mode):
    report = workload("narrowed", mode)
    assert "through_pointer" not in {path[-1] for path, node in report.nodes() if node["self_s"] > 0}
    (path,) = [path for path, node in report.nodes() if node["blocked_s"] > WAIT_S / 2]
    assert in_order(path, "narrowed", "resting", "nap")


def test_without_proc_the_split_is_unknown(program, profile):
    rights = [] if os.geteuid() == 0 else ["unshare", "--map-root-user"]
    if run([*rights, "chroot", "/", "true"]).returncode != 0:
        pytest.skip("this user may not change its root")
    result = run([*rights, *under_flip([program(), "jailed"], profile)], cwd=profile.parent)
    assert result.returncode == 0, result.stderr
    report = Report(profile)
    assert report["nap"]["self_s"] >= WAIT_S
    for row in (report.json, report["nap"]):
        assert (row["running_s"], row["ready_s"], row["blocked_s"]) == (None, None, None)


def test_older_profile_has_errors_but_no_split():
    report = Report(REPOSITORY / "tests/format/fixtures/version1.flip")
    assert {row["blocked_s"] for row in [report.json, *report.functions]} == {None}
    assert {(f["self_time"], f["self_error_s"] > 0) for f in report.functions} == {
        ("measured", False),
        ("mixed", True),
        ("sampled", True),
    }


def test_a_large_epoll_set_is_listed_once_since_that_holds_up_its_users(program, profile):
    result = run_profiled([program(), "many_sockets"], profile)
    assert facts(result)["listings"] == [1]
    assert split_report(profile)["many_sockets"]["blocked_on"] == "network"
