"""Sleds run between a caller and its callee, where nearly every register can be live."""

from dataclasses import replace
from pathlib import Path

import pytest
from checks import MODES, Hazard, at_every_level_and_mode, build_hazard, check_hazard

# glibc's AVX-512 routines use registers that hold no arguments, which would hide a stray call to strlen.
WITHOUT_GLIBC_AVX512 = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-AVX512CD"}

VECTORS = """
    main 1
      rotate 100000
        blend 100000
    rotate 100000
      blend 100000
    """
LEAF_ON_TWO_THREADS = """
    main 1
      leaf 400000
    leaf 200000
    """

HAZARDS = {
    "avx": Hazard("vectors.c", VECTORS, flags=["-mavx"]),
    "avx_without_glibc_avx512": Hazard("vectors.c", VECTORS, flags=["-mavx"], env=WITHOUT_GLIBC_AVX512),
    "avx512": Hazard("vectors.c", VECTORS, flags=["-mavx512f"]),
    "avx512_without_glibc_avx512": Hazard(
        "vectors.c", VECTORS, flags=["-mavx512f"], env=WITHOUT_GLIBC_AVX512
    ),
    "arguments": Hazard(
        "arguments.c",
        """
        main 1
          extended 30000
          complex_double 30000
          complex_extended 30000
          two_longs 30000
          two_doubles 30000
          mixed 30000
          variadic 30000
        """,
        flags=["-lm"],
    ),
    "conventions": Hazard(
        "conventions.c",
        """
        main 1
          preserves_most 20000
          preserves_all 20000
          microsoft 20000
          misaligned_leaf 20000
          nested 20000
        """,
    ),
    "errno": Hazard(
        "thread_state.c",
        """
        main 1
          swap_errno 400000
            leaf 400000
        swap_errno 200000
          leaf 200000
        """,
        ["error_number"],
        flags=["-lm"],
    ),
    "floating_point_flags": Hazard("thread_state.c", LEAF_ON_TWO_THREADS, ["flags"], flags=["-lm"]),
    "floating_point_traps": Hazard("thread_state.c", LEAF_ON_TWO_THREADS, ["traps"], flags=["-lm"]),
}


def skip_unless_cpu_runs(hazard):
    features = Path("/proc/cpuinfo").read_text().split()
    for flag in hazard.flags:
        if flag.startswith("-m") and flag[2:] not in features:
            pytest.skip(f"this CPU lacks {flag[2:]}")


@pytest.mark.parametrize("name", HAZARDS)
@at_every_level_and_mode
def test_registers(build, profile, name, level, mode):
    hazard = HAZARDS[name]
    skip_unless_cpu_runs(hazard)
    check_hazard(hazard, build_hazard(build, hazard, level), profile, MODES[mode])


@pytest.mark.parametrize("name", HAZARDS)
@pytest.mark.parametrize("mode", ["off", "stress"])
def test_registers_with_the_monotonic_clock(build, profile, name, mode):
    hazard = replace(HAZARDS[name], env={**HAZARDS[name].env, "FLIP_CLOCK": "monotonic"})
    skip_unless_cpu_runs(hazard)
    check_hazard(hazard, build_hazard(build, hazard, "-O2"), profile, MODES[mode])
