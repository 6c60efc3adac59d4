"""`flip select`, from a real run to a filter that works."""

import json

import harness
import pytest

FIXTURE = harness.REPOSITORY / "tests" / "format" / "fixtures" / "version1.flip"


def select(*arguments):
    return json.loads(harness.succeed([harness.FLIP, "select", *arguments, "--format", "json"]))


@pytest.fixture(scope="module")
def recorded(build, tmp_path_factory):
    profile = tmp_path_factory.mktemp("select") / "reported.flip"
    assert harness.run_profiled([build("reported.cc")], profile).returncode == 0
    return profile


def test_prediction_follows_from_the_counts(recorded):
    summary = select(recorded, "--target", "1%", "--tool", "scorep", "--cost-ns", "1000")
    report = harness.Report(recorded)
    assert "_ZN4Grid5SolveEi" in summary["selected"]
    assert "tiny" not in summary["selected"]
    cost_s = sum(report[symbol]["calls"] for symbol in summary["selected"]) * 1000e-9
    assert summary["predicted_overhead"] == pytest.approx(cost_s / report.json["overhead"]["program_cpu_s"])
    assert summary["predicted_overhead"] <= 0.01
    assert 0.5 < summary["coverage"] <= 1


def test_filter_lets_in_exactly_the_selected_functions(build, recorded, profile):
    rules = profile.parent / "app.filter"
    summary = select(recorded, "--target", "1%", "--cost-ns", "1000", "-o", rules)
    result = harness.run_profiled([build("reported.cc")], profile, env={"FLIP_FILTER": rules})
    assert (result.returncode, result.stderr) == (0, "")
    calls = harness.Report(profile).calls()
    assert sorted(calls) == summary["selected"]
    assert sum(calls.values()) == summary["calls"]


def test_cheaper_calls_buy_more_functions():
    flux = "_Z4fluxRK4Gridii"
    assert flux not in select(FIXTURE, "--target", "5")["selected"]
    assert flux in select(FIXTURE, "--target", "5", "--cost-ns", "0.5ns")["selected"]


def test_without_a_file_stdout_holds_only_the_filter():
    result = harness.flip("select", FIXTURE, "--target", "5 %")
    assert result.returncode == 0
    rules = [line.strip() for line in result.stdout.splitlines() if not line.startswith("#")]
    assert rules[:2] == ["SCOREP_REGION_NAMES_BEGIN", "EXCLUDE *"]
    assert rules[-1] == "SCOREP_REGION_NAMES_END"
    for words in ("incomplete", "cannot be selected", "100 ns a call, the default"):
        assert words in result.stderr


def test_cost_of_excluded_calls_is_warned_about_if_it_breaks_the_target():
    def warnings(target):
        return " ".join(select(FIXTURE, "--target", target)["warnings"])

    assert "that the filter excludes would add" in warnings("1%")
    assert "that the filter excludes" not in warnings("off")


def test_empty_selection_is_warned_about():
    assert "excludes every function" in harness.flip("select", FIXTURE, "--target", "0").stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--target"),
        (["--target", "0.05"], "--target"),
        (["--target", "5%", "--tool", "gprof"], "gprof"),
        (["--target", "5%", "--cost-ns", "0"], "--cost-ns"),
        (["--target", "5%", "--cost-ns", "nan"], "--cost-ns"),
        (["--target", "5%", "--cost-ns", "1us"], "number of nanoseconds"),
        (["--target", "5%", "-o", "/dev/full"], "No space left"),
    ],
)
def test_bad_option_is_refused(options, message):
    result = harness.flip("select", FIXTURE, *options)
    assert result.returncode > 0
    assert result.stdout == ""
    assert message in result.stderr
