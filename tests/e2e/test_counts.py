"""FLIP's counts against those of a compiler-rt handler in the same binary."""

import pytest
from checks import MODES, at_every_level_and_mode, calls_by_address
from harness import Report, run_profiled, succeed


def build_with_oracle(build, source, level):
    code = build(source, flags=[level, "-c"], name="code.o")
    oracle = build("count_oracle.cc", flags=["-O2", "-c"], name="oracle.o", sleds=False)
    return build(code, oracle, flags=["--driver-mode=g++", "-fxray-instrument"], name="program", sleds=False)


def check_against_oracle(program, result, report, directory, env):
    counts = directory / "oracle.txt"
    assert (result.returncode, result.stdout) == (0, succeed([program], env={**env, "COUNT_ORACLE": counts}))
    expected = {int(line.split()[0], 16): int(line.split()[1]) for line in counts.read_text().splitlines()}
    assert len(expected) >= 5
    assert calls_by_address(report) == expected


@at_every_level_and_mode
def test_counts_of_ordinary_cxx_match_the_oracle(build, profile, level, mode):
    program = build_with_oracle(build, "templates.cc", level)
    result = run_profiled([program], profile, env=MODES[mode])
    check_against_oracle(program, result, Report(profile), profile.parent, {})


@pytest.mark.parametrize("level", ["-O2", "-Os"])
def test_no_call_is_lost_in_thousands_of_tier_changes(build, tmp_path, level):
    program = build_with_oracle(build, "tier_changes.c", level)
    # How many changes fit into a run depends on the machine.
    for rounds in (100, 400, 1600, 6400):
        profile = tmp_path / f"{rounds}.flip"
        result = run_profiled([program], profile, env={**MODES["stress"], "ROUNDS": rounds})
        report = Report(profile)
        changes = sum(report[name]["tier_changes"] for name in ("outer", "middle", "leaf"))
        if changes >= 2000:
            break
    assert changes >= 2000
    assert 0 < report["leaf"]["timed_calls"] < report["leaf"]["calls"]
    check_against_oracle(program, result, report, tmp_path, {"ROUNDS": rounds})
