"""A quick slice of scripts/check-generated."""

import pytest
from generated.trial import Trial, carry_out, missing_programs

pytestmark = pytest.mark.skipif(bool(missing_programs()), reason=f"not installed: {missing_programs()}")

SEEDS_IN_A_TEST = 10


@pytest.mark.parametrize(
    ("from_csmith", "first_seed"),
    [*((False, seed) for seed in range(0, 120, SEEDS_IN_A_TEST)), (True, 0), (True, SEEDS_IN_A_TEST)],
)
def test_results_and_counts_are_those_without_flip(from_csmith, first_seed, tmp_path):
    exact = 0
    for seed in range(first_seed, first_seed + SEEDS_IN_A_TEST):
        trial = Trial.of(seed, from_csmith)
        (tmp_path / str(seed)).mkdir()
        outcome = carry_out(trial, tmp_path / str(seed))
        assert outcome.faults == [], str(trial)
        exact += outcome.exact
    assert exact > 2 * SEEDS_IN_A_TEST
