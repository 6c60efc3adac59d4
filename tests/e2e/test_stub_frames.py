"""The program's own unwinder gets through FLIP's stubs."""

import pytest
from harness import facts, run_profiled


@pytest.mark.parametrize("clock", ["auto", "monotonic"])  # The fast path, and the general one.
def test_a_handler_unwinds_and_throws_from_every_instruction_of_a_timed_call(build, profile, clock):
    env = {"FLIP_OVERHEAD_TARGET": "off", "FLIP_CLOCK": clock}
    result = run_profiled([build("stepped.cc")], profile, env=env)
    assert (result.returncode, result.stdout) == (0, "0 broken backtraces, 0 lost destructors\n")
    assert facts(result)["steps_outside_modules"][0] > 40
