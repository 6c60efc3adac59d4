"""Counts and call paths of generated programs that know them. `bench/run oracle` checks their times."""

import pytest
from generated.known_truth import Program
from harness import CLANG, FLIP, Report, run_profiled, succeed

SEEDS_IN_A_TEST = 5


@pytest.mark.parametrize("compiler", ["gcc", CLANG])
@pytest.mark.parametrize("first_seed", [0, SEEDS_IN_A_TEST])
def test_default_profile_has_no_wrong_count_or_path(compiler, first_seed, tmp_path):
    exact_nodes = 0
    for seed in range(first_seed, first_seed + SEEDS_IN_A_TEST):
        program = Program(seed, seconds=0.15)
        source, app, profile = (tmp_path / f"{seed}{suffix}" for suffix in (".c", "", ".flip"))
        source.write_text(program.source())
        succeed([FLIP, "cc", compiler, "-O2", "-w", "-pthread", source, "-o", app])
        assert run_profiled([app], profile).returncode == 0, f"a sleep was interrupted with seed {seed}"
        report = Report(profile)
        assert program.count_faults(report.json) == [], f"seed {seed}"
        exact_nodes += sum(node["calls_exact"] for _, node in report.nodes())
    assert exact_nodes > 3 * SEEDS_IN_A_TEST
