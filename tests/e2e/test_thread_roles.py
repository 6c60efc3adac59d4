"""Threads are known by role, helpers weigh in no share, and efficiency counts idle threads."""

import json

import pytest
from export_readers import Cube
from harness import FLIP, PROGRAMS, Report, run_profiled, succeed
from test_compilers import need
from test_mpi import installed
from test_openmp import PASSIVE
from test_summaries import summed  # noqa: F401

DRIVERS = "libdriver.so's helper"


def roles(profile):
    return [row["role"] for row in Report(profile).json["thread_roles"]]


def exported(profile):
    succeed([FLIP, "export", profile, "--format", "cube", "-o", profile.with_suffix(".cubex")])
    return Cube(profile.with_suffix(".cubex"))


def locations(cube):
    return [location.findtext("name") for location in cube.anchor.iter("location")]


def test_a_librarys_idle_threads_come_last_and_weigh_nothing(summed, profile):  # noqa: F811
    assert run_profiled([summed, "driven"], profile).returncode == 0
    assert roles(profile) == ["main thread", "thread 1", DRIVERS, DRIVERS]
    report = Report(profile)
    assert (report.json["threads"], report.json["idle_helpers"]) == (4, 2)
    assert report.json["total_s"] < 1.5 * report.json["wall_s"]
    assert "4 threads (2 idle helpers)" in succeed([FLIP, "report", profile])

    cube = exported(profile)
    assert locations(cube) == ["main thread", "thread 1"]
    assert sum(cube.stored("time")[cube.cnodes[0]]) == pytest.approx(report.json["total_s"])

    text = succeed([FLIP, "report", profile, "--thread", 2])
    assert DRIVERS in text
    assert "sleds" not in text


def test_a_busy_helper_is_a_location(summed, profile):  # noqa: F811
    assert run_profiled([summed, "busy_helper"], profile).returncode == 0
    assert locations(exported(profile)) == ["main thread", DRIVERS]
    assert Report(profile)["compute"]["total_s"] > 0.2


def test_the_programs_thread_does_not_continue_a_helpers_record(summed, profile):  # noqa: F811
    assert run_profiled([summed, "continued"], profile).returncode == 0
    assert roles(profile) == ["main thread", "thread 1", DRIVERS]


@pytest.fixture(scope="module")
def run_ranks(build, tmp_path_factory):
    need("gcc")
    mpi = installed("openmpi", build)
    program = tmp_path_factory.mktemp("roles") / "team_roles"
    succeed([FLIP, "cc", mpi.tool("mpicc"), "-O1", "-fopenmp", PROGRAMS / "team_roles.c", "-o", program])

    def run_case(case, profile, **env):
        assert mpi.profile(2, [program, case], profile, PASSIVE | env).returncode == 0
        return json.loads(succeed([FLIP, "report", profile, "--mpi", "--format", "json"]))["mpi"]

    return run_case


def test_workers_have_openmps_numbers_in_every_export(run_ranks, profile):
    run_ranks("hybrid", profile, FLIP_TRACE=1)
    team = ["main thread", "OpenMP worker 1", "OpenMP worker 2", "OpenMP worker 3"]
    assert roles(profile)[:4] == team
    assert set(roles(profile)[4:]) == {"MPI's helper"}
    assert "is shown: OpenMP worker 1" in succeed([FLIP, "report", profile, "--thread", 1])
    assert locations(exported(profile)) == 2 * team
    events = json.loads(succeed([FLIP, "export", profile, "--format", "perfetto"]))["traceEvents"]
    assert [event["args"]["name"] for event in events if event["name"] == "thread_name"] == 2 * team


@pytest.mark.parametrize("target", ["3%", "0"])
@pytest.mark.parametrize("case", ["hybrid", "pool"])
def test_efficiency_counts_idle_threads(run_ranks, profile, case, target):
    mpi = run_ranks(case, profile, FLIP_OVERHEAD_TARGET=target)
    assert 0.15 < mpi["parallel_efficiency"] < 0.5
    factors = mpi["load_balance"] * mpi["communication_efficiency"] * mpi["thread_efficiency"]
    assert mpi["parallel_efficiency"] == pytest.approx(factors, rel=1e-3)


def test_mpis_helpers_do_not_count_as_idle_threads(run_ranks, profile):
    mpi = run_ranks("alone", profile)
    assert mpi["thread_efficiency"] is None
    factors = mpi["load_balance"] * mpi["communication_efficiency"]
    assert mpi["parallel_efficiency"] == pytest.approx(factors, rel=1e-3)


@pytest.fixture(scope="module")
def task_waits(tmp_path_factory):
    need("gcc")
    program = tmp_path_factory.mktemp("tasks") / "task_waits"
    succeed([FLIP, "cc", "gcc", "-O1", "-fopenmp", PROGRAMS / "task_waits.c", "-o", program])
    return program


@pytest.mark.parametrize("case", ["signed_loop", "unsigned_loop", "reduction", "dependence"])
def test_libgomp_waits_for_tasks_in_a_task_wait(task_waits, profile, case):
    assert run_profiled([task_waits, case], profile, env=PASSIVE).returncode == 0
    report = Report(profile)
    assert report["(OpenMP task wait)"]["calls"] == 1
    assert report["(OpenMP task wait)"]["self_s"] > 0.1
    assert report["work"]["calls"] == 2
    assert report.json["warnings"] == []


def test_the_report_says_if_it_has_not_seen_openmps_waits(profile):
    need("gcc")
    program = profile.with_name("static_runtime")
    runtime = succeed(["gcc", "-print-file-name=libgomp.a"]).strip()
    succeed([FLIP, "cc", "gcc", "-O1", "-fopenmp", PROGRAMS / "task_waits.c", runtime, "-o", program])
    assert run_profiled([program, "signed_loop"], profile, env=PASSIVE).returncode == 0
    (warning,) = Report(profile).json["warnings"]
    assert "waits count as work" in warning["message"]
