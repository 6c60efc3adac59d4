"""Samples of programs that are in step with the kernel's tick, and what FLIP says that it has cost."""

import signal
from pathlib import Path

import pytest
from checks import NO_TAIL_CALLS
from harness import FLIP, Report, facts, run, run_profiled, succeed, under_flip

WITHOUT_EVENTS = ["prlimit", "--sigpending=400"]


def events_are_allowed():
    paranoid = Path("/proc/sys/kernel/perf_event_paranoid")
    is_confined = "Seccomp:\t0" not in Path("/proc/self/status").read_text()
    return paranoid.exists() and int(paranoid.read_text()) <= 2 and not is_confined


needs_events = pytest.mark.skipif(not events_are_allowed(), reason="this system refuses perf events")


@pytest.fixture
def paced(build):
    return build("paced.c", flags=["-O2", NO_TAIL_CALLS])


def share_of_first(command, profile):
    """Of the running time in the two functions: FLIP's, its error, and the true one."""
    result = run(command, cwd=profile.parent)
    assert result.returncode == 0, result.stderr
    report, told = Report(profile), facts(result)
    first, second = report["first"], report["second"]
    true_s = (told["first_us"][0] + told["second_us"][0]) / 1e6
    share = first["running_s"] / max(first["running_s"] + second["running_s"], 1e-9)
    error = max(first["self_error_s"], second["self_error_s"]) / true_s
    return share, error, told["first_us"][0] / 1e6 / true_s


@pytest.mark.parametrize(
    "case",
    [
        pytest.param("keeps_beat", marks=needs_events),
        pytest.param("sleeps_to_beat", marks=needs_events),
        "short_threads",
    ],
)
def test_both_halves_are_sampled(paced, profile, case):
    share, _, truth = share_of_first(under_flip([paced, case], profile), profile)
    assert abs(share - truth) < 0.3


@pytest.mark.parametrize("case", ["keeps_beat", "sleeps_to_beat"])
def test_the_error_covers_the_bias_of_the_tick_alone(paced, profile, case):
    share, error, truth = share_of_first([*WITHOUT_EVENTS, *under_flip([paced, case], profile)], profile)
    assert abs(share - truth) < max(2 * error, 0.3)


@needs_events
@pytest.mark.parametrize(
    ("case", "events"),
    [
        ("closes_descriptors", [1, 1]),
        ("fills_signal_queue", [1, 0]),
        ("handles_sigio", [1, 0, 0]),
        ("blocks_sigio", [1, 0, 0]),
        ("dies_of_sigio", [1]),
        ("execs_with_all_blocked", [1]),
    ],
)
def test_events_do_not_change_the_program(paced, profile, case, events):
    result = run_profiled([paced, case], profile)
    alone = run([paced, case], env={"ROUNDS": 0})
    assert alone.returncode == (-signal.SIGIO if case == "dies_of_sigio" else 0), alone.stderr
    assert (result.returncode, result.stdout) == (alone.returncode, alone.stdout)
    assert facts(result)["events"] == events


def test_counting_is_part_of_the_overhead_and_named_where_it_exceeds_the_target(build, profile):
    program = build("workloads.c", flags=["-O2", NO_TAIL_CALLS, "-lm"])
    run_profiled([program, "hot_and_rare"], profile, env={"FLIP_OVERHEAD_TARGET": "0.001%"})
    report = Report(profile)
    overhead = report.json["overhead"]
    parts = sum(overhead[f"{part}_s"] for part in ("writing", "calls", "counting", "control", "sampling"))
    assert overhead["counting_s"] > 0
    assert overhead["estimated"] == pytest.approx(parts / overhead["base_s"], rel=1e-3)
    assert (report["tiny"]["calls"], report["tiny"]["calls_exact"]) == (10_000_000, True)
    assert "Counting calls alone" in " ".join(succeed([FLIP, "report", profile]).split())


def test_overhead_of_an_idle_program_is_a_share_of_its_wall_time(paced, profile):
    run_profiled([paced, "sleeps"], profile)
    report = Report(profile).json
    assert report["overhead"]["base_s"] > 10 * report["overhead"]["program_cpu_s"]
    assert "of the wall time" in succeed([FLIP, "report", profile])
