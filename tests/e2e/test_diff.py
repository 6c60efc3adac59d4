"""`flip diff` on real runs.

Their times depend on the machine's load, so nothing here expects two runs to be judged equally fast.
tests/analysis/diff_test.cc tests that on simulated runs, and `bench/run diff` on real ones.
"""

import json
import re

import pytest
from checks import NO_TAIL_CALLS
from harness import REPOSITORY, flip, run_profiled

ABORTED_JOB = REPOSITORY / "tests" / "format" / "fixtures" / "job.flip"


@pytest.fixture(scope="module")
def profile_of(build, tmp_path_factory):
    def profile_of(*flags, rounds=100):
        profile = tmp_path_factory.mktemp("run") / "test.flip"
        program = build("compared.c", flags=["-O2", NO_TAIL_CALLS, *flags])
        assert run_profiled([program], profile, env={"ROUNDS": rounds}).returncode == 0
        return profile

    return profile_of


@pytest.fixture(scope="module")
def base(profile_of):
    return profile_of()


@pytest.fixture(scope="module")
def more_calls(profile_of):
    return profile_of("-DMORE_CALLS=10")


def diff(*arguments):
    result = flip("diff", *arguments, "--format", "json")
    found = json.loads(result.stdout)
    assert found["fails"] == any(f["calls_fail"] or f["time_fails"] for f in found["functions"])
    assert result.returncode == found["fails"], result.stderr
    return found, {function["name"]: function for function in found["functions"]}


def failures(*arguments):
    return [name for name, f in diff(*arguments)[1].items() if f["calls_fail"] or f["time_fails"]]


def frames(page):
    data = re.search(r'<script id="data" type="application/json">(.*?)</script>', page, re.DOTALL)
    tree = json.loads(data[1])["tree"]
    names = [tree["names"][index] for index in tree["name"]]
    columns = zip(names, tree["parent"], tree["before"], tree["after"], tree["noise"], strict=True)
    return {
        name: (names[parent], after > before and not noise) for name, parent, before, after, noise in columns
    }


def test_a_rerun_passes_the_gate_on_calls_and_one_run_passes_both(profile_of, base):
    for after, gate in [(profile_of(), ["--gate", "calls"]), (base, [])]:
        result = flip("diff", base, after, "--fail-above", "5%", *gate)
        assert result.returncode == 0 and "Passed: no regression above 5%" in result.stdout, result


def test_a_tenth_more_calls_fails_in_that_function(base, more_calls):
    _, functions = diff(base, more_calls)
    assert functions["lookup"]["calls"] == {
        "before": 10000,
        "after": 11000,
        "exact": True,
        "change": pytest.approx(0.1),
        "verdict": "more",
    }
    assert functions["solve"]["calls"]["verdict"] == "same"
    assert failures(base, more_calls) == []
    assert failures(base, more_calls, "--fail-above", "5%", "--gate", "calls") == ["lookup"]

    result = flip("diff", base, more_calls, "--fail-above", "5%", "--gate", "calls")
    assert (result.returncode, result.stderr) == (1, "")
    assert re.search(r"Regressions\n.*\n +11,000 +\+10\.0% .* lookup\n", result.stdout)
    assert result.stdout.endswith("Failed: 1 function grew by more than 5%: lookup (calls +10.0%).\n")


@pytest.mark.parametrize(
    ("options", "fails"),
    [
        (["9,9 %"], True),
        (["0"], True),
        (["10"], False),
        (["5", "--gate", "Calls"], True),
        (["5", "--gate", "time"], False),
        (["5", "--ignore", "solve"], True),
        (["5", "--ignore", "solve", "--ignore", "look*"], False),
    ],
)
def test_options_of_the_gate(base, more_calls, options, fails):
    assert diff(base, more_calls, "--fail-above", *options)[1]["lookup"]["calls_fail"] == fails


def test_fewer_calls_pass(base, more_calls):
    found, functions = diff(more_calls, base, "--fail-above", "5%", "--gate", "calls")
    assert (found["fails"], functions["lookup"]["calls"]["verdict"]) == (False, "less")


def test_more_work_in_each_call_fails(profile_of):
    """So much more that a second's samples show it on a loaded machine."""
    before, after = profile_of(rounds=500), profile_of("-DMORE_WORK=700", rounds=500)
    assert "solve" in failures(before, after, "--fail-above", "5%")
    assert failures(before, after, "--fail-above", "5%", "--gate", "calls") == []
    assert frames(flip("diff", before, after, "--format", "html").stdout)["solve"] == ("main", True)
    assert frames(flip("diff", after, after, "--format", "html").stdout)["solve"] == ("main", False)


def test_gate_says_why_it_fails_if_the_output_is_a_page(base, more_calls, tmp_path):
    page = tmp_path / "diff.html"
    result = flip("diff", base, more_calls, "--format", "html", "-o", page, "--fail-above", "5%")
    assert (result.returncode, result.stdout) == (1, "")
    assert "lookup (calls +10.0%)" in result.stderr
    assert frames(page.read_text())["solve"][0] == "main"


def test_names_stay_text(build, tmp_path):
    program = build("exported.cc", flags=["-O1", NO_TAIL_CALLS])
    names = ["</script>", "=1+1", "größe", "two\nlines \x1b[31m"]
    before, after = tmp_path / "a.flip", tmp_path / "b.flip"
    assert (
        run_profiled([program, "old"], before).returncode
        == run_profiled([program, *names], after).returncode
        == 0
    )
    found, functions = diff(before, after)
    assert all(functions[name]["ran_after"] and not functions[name]["ran_before"] for name in names)
    assert "The programs had different arguments." in found["notes"]
    text = flip("diff", before, after, "-n", 0).stdout
    assert "two\\x0alines \\x1b[31m (new)\n" in text and " old (gone)\n" in text and "größe" in text
    pages = [flip("diff", before, other, "--format", "html").stdout for other in (before, after)]
    assert pages[0].count("</script>") == pages[1].count("</script>") > 0


def test_incomplete_profile_is_compared_but_not_judged():
    found, functions = diff(ABORTED_JOB, ABORTED_JOB)
    assert "The second profile is incomplete." in found["notes"]
    assert not any(function["changed"] for function in functions.values())
    result = flip("diff", ABORTED_JOB, ABORTED_JOB, "--fail-above", "5%")
    assert result.returncode == 2 and "first profile is incomplete" in result.stderr


def test_run_that_was_paused_is_not_judged_and_has_no_count_of_zero(build, base, profile):
    program = build("compared.c", flags=["-O2", NO_TAIL_CALLS])
    assert run_profiled([program], profile, env={"ROUNDS": 1, "FLIP_PAUSED": 1}).returncode == 0
    found, functions = diff(base, profile)
    assert "Recording was off for a part of the second run." in found["notes"]
    assert (functions["solve"]["calls"]["after"], functions["solve"]["calls"]["verdict"]) == (None, "unknown")
    for before, message in {base: "a part of the second run", profile: "use --gate time"}.items():
        result = flip("diff", before, profile, "--fail-above", "5%")
        assert result.returncode == 2 and message in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--fail-above", "0.05"], "it could be a fraction or a percentage"),
        (["--fail-above", "much"], "--fail-above: 'much' is not a percentage"),
        (["--fail-above", "nan"], "is not a percentage"),
        (["--fail-above", "1,000%"], "is ambiguous"),
        (["--fail-above=-5%"], "is not a percentage"),
        (["--fail-above", "5", "--ignore", ""], "would ignore every function"),
        (["--gate", "calls"], "--gate requires --fail-above"),
        (["--drift", "100%"], "below 100%"),
        (["-n", "few"], "is not a number of rows"),
        (["-n", "3", "--format", "json"], "shortens only the text"),
        (["-o", "/dev/full"], "No space left"),
    ],
)
def test_errors_have_status_2(base, options, message):
    result = flip("diff", base, base, *options)
    assert result.returncode == 2 and message in result.stderr
