"""The controller's choices, and where measured and sampled time ends up."""

import pytest
from checks import MODES, NO_TAIL_CALLS, in_order
from harness import Report, run_profiled


@pytest.fixture
def workload(build, profile):
    def run_workload(case, env):
        program = build("workloads.c", flags=["-O2", NO_TAIL_CALLS, "-lm"])
        result = run_profiled([program, case], profile, env=env)
        assert (result.returncode, result.stderr) == (0, "")
        return Report(profile)

    return run_workload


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
