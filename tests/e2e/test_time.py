"""The controller's choices, and where measured and sampled time ends up."""

import time

import pytest
from checks import MODES, NO_TAIL_CALLS, flip_messages, in_order
from harness import Report, facts, run_profiled


def run_workload(build, profile, case, env):
    """Returns the report and the facts that the program told."""
    program = build("workloads.c", flags=["-O2", NO_TAIL_CALLS, "-lm"])
    result = run_profiled([program, case], profile, env=env)
    assert (result.returncode, flip_messages(result)) == (0, []), result.stderr
    return Report(profile), facts(result)


@pytest.fixture
def workload(build, profile):
    return lambda case, env: run_workload(build, profile, case, env)[0]


def test_hot_function_ends_counted_and_rare_one_timed(workload):
    report = workload("hot_and_rare", {})
    tiny, rare = report["tiny"], report["rare"]
    assert (tiny["tier"], tiny["calls"]) == ("counted", 10_000_000)
    assert tiny["timed_calls"] < tiny["calls"] / 10
    assert (rare["tier"], rare["calls"], rare["timed_calls"]) == ("timed", 20, 20)
    assert report.json["overhead"]["target"] == 0.03
    assert report.json["overhead"]["estimated"] > 0


@pytest.mark.parametrize(("mode", "tier", "target"), [("0", "counted", 0), ("off", "timed", None)])
def test_extreme_targets_keep_one_tier(workload, mode, tier, target):
    report = workload("hot_and_rare", MODES[mode])
    for name, calls in [("main", 1), ("tiny", 10_000_000), ("rare", 20)]:
        assert (report[name]["tier"], report[name]["tier_changes"]) == (tier, 0)
        assert report[name]["timed_calls"] == (calls if tier == "timed" else 0)
    assert report.json["overhead"]["target"] == target


def test_function_is_promoted_again_when_it_cools_down(workload):
    phased = workload("two_phases", MODES["3%"])["phased"]
    assert (phased["tier"], phased["calls"]) == ("timed", 30_001_000)
    assert phased["tier_changes"] >= 2
    assert phased["timed_calls"] < phased["calls"] / 10


@pytest.mark.parametrize("mode", ["0", "3%"])
def test_counted_function_gets_time_under_each_caller(workload, mode):
    report = workload("shares", MODES[mode])
    kernel = report["kernel"]
    assert kernel["tier"] == "counted"
    assert kernel["samples"] > 0
    assert kernel["self_time"] in (["sampled"] if mode == "0" else ["sampled", "mixed"])
    assert kernel["self_s"] > report["heavy"]["self_s"] + report["light"]["self_s"]

    under = {path[-2:]: node["total_s"] for path, node in report.nodes() if path[0] == "main"}
    assert under["heavy", "kernel"] > under["light", "kernel"] > 0


def test_later_samples_are_rarer_and_stand_for_more_time(build, profile):
    clock_monotonic_coarse = 6  # It advances once a tick.
    if time.clock_getres(clock_monotonic_coarse) > 0.0041:
        pytest.skip("this kernel ticks too rarely for the rate to be lowered so soon")
    report, told = run_workload(build, profile, "long_run", MODES["0"])
    early, late = report["early"], report["late"]
    assert 0 < late["samples"] < 0.7 * early["samples"]
    # A busy machine stretches each by another factor. Equal weights would give `late` half of its time.
    (early_us,), (late_us,) = told["early_us"], told["late_us"]
    assert late["total_s"] / early["total_s"] == pytest.approx(late_us / early_us, rel=0.2)


@pytest.mark.parametrize("mode", MODES)
def test_library_without_sleds_gets_time_under_its_caller(workload, mode):
    report = workload("shares", MODES[mode])
    in_libm = [f for f in report.functions if (f["module"] or "").startswith("libm.so")]
    assert {(f["calls"], f["time"]) for f in in_libm} == {(None, "sampled")}
    assert sum(f["self_s"] for f in in_libm) > report["uses_libm"]["total_s"] / 2

    symbols = {f["symbol"] or f["name"] for f in in_libm}
    paths = [path for path, _ in report.nodes() if path[-1] in symbols]
    assert paths
    assert [path for path in paths if not in_order(path, "main", "uses_libm")] == []


@pytest.mark.parametrize(("mode", "label"), [("0", "sampled"), ("3%", "measured"), ("off", "measured")])
def test_time_is_labelled_by_its_source(workload, mode, label):
    function = workload("shares", MODES[mode])["self_contained"]
    assert (function["time"], function["self_time"]) == (label, label)


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_sleep_stays_with_the_timed_sleeper(workload, clock):
    report = workload("sleeper", {**MODES["3%"], "FLIP_CLOCK": clock})
    assert (report["sleeper"]["tier"], report["kernel"]["tier"]) == ("timed", "counted")
    assert report["kernel"]["self_s"] > 0
    # The sleep lasts at least 0.3 s on any machine.
    assert report["sleeper"]["self_s"] > 0.27
    assert report["sleeper"]["total_s"] <= report.json["wall_s"]


def test_deeper_callback_is_demoted_and_sampled_after_a_jump_out_of_flip(build, profile):
    report, told = run_workload(build, profile, "callback_after_jump", MODES["3%"])
    compare = report["compare"]
    assert (compare["tier"], [compare["calls"]]) == ("counted", told["compare"])
    assert compare["samples"] > 0


@pytest.mark.parametrize("case", ["hot_after_jump", "hot_after_jump_from_signal_stack"])
def test_hot_function_is_demoted_after_a_jump_that_keeps_the_handlers_mask(workload, case):
    tiny = workload(case, MODES["3%"])["tiny"]
    assert (tiny["tier"], tiny["calls"]) == ("counted", 5_000_000)
    assert tiny["timed_calls"] < tiny["calls"] / 10


def test_functions_that_turn_hot_in_turn_are_soon_not_timed_at_all(build, profile):
    result = run_profiled([build("phases.c")], profile, env=MODES["3%"])
    assert result.returncode == 0, result.stderr
    report = Report(profile)
    phases = [f"phase_{number:03o}" for number in range(512)]
    assert report.calls() == {"main": 1, **dict.fromkeys(phases, 10_000)}
    late = phases[256:]
    assert sum(report[phase]["timed_calls"] == 0 for phase in late) > len(late) / 2


def test_time_between_threads_is_not_given_to_the_first_sample_after_it(workload):
    report = workload("threads_in_shifts", MODES["0"])
    # The truth is one to six. With the time in between it would be two to one.
    assert report["short_start"]["total_s"] < report["long_rest"]["total_s"]
