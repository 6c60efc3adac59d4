"""The compiler-rt engine as a reference for the native one, and both where text cannot be patched."""

import re
from dataclasses import replace

import pytest
import test_control_flow
import test_process_life
from checks import (
    MODES,
    NO_TAIL_CALLS,
    Hazard,
    build_hazard,
    build_plugin,
    check_hazard,
    skip_unless_supported,
)
from harness import Report, run, run_profiled, succeed

ENGINES = ["native", "compiler-rt"]
HAZARDS = {**test_control_flow.HAZARDS, **test_process_life.HAZARDS}
UNSUPPORTED = 77  # From forbid_writable_text.c.


@pytest.mark.parametrize(
    "name",
    [
        "exceptions",
        "longjmp",
        "tail_calls",
        "recursion",
        "tier_changes",
        "fork",
        "constructors_and_destructors",
    ],
)
@pytest.mark.parametrize("mode", ["0", "off"])
@pytest.mark.parametrize("engine", ENGINES)
def test_both_engines_see_the_same_in_one_binary(build, profile, name, mode, engine):
    program = build_hazard(build, HAZARDS[name], "-O2", engine="compiler-rt")
    hazard = HAZARDS[name]
    if (name, engine) == ("tail_calls", "compiler-rt"):
        # It infers tail calls, and the code does not tell how often a circle of them has turned.
        circle = re.compile(r"ping 1\n( +)pong 1\n.*\n.*")
        hazard = replace(hazard, tree=circle.sub(r"ping 100001\n\1pong 100000", hazard.tree))
    check_hazard(hazard, program, profile, {**MODES[mode], "FLIP_ENGINE": engine})


def test_compiler_rt_gives_up_counting_what_it_cannot_afford(build, profile):
    program = build("workloads.c", flags=["-O2", NO_TAIL_CALLS, "-lm"], engine="compiler-rt")
    result = run_profiled(
        [program, "hot_and_rare"], profile, env={**MODES["3%"], "FLIP_ENGINE": "compiler-rt"}
    )
    assert result.returncode == 0, result.stderr
    report = Report(profile)
    tiny, rare = report["tiny"], report["rare"]
    assert (tiny["tier"], tiny["calls_exact"]) == ("sampled", False)
    assert 0 < tiny["calls"] < 10_000_000
    assert (rare["tier"], rare["calls_exact"], rare["calls"]) == ("timed", True, 20)


@pytest.mark.parametrize("mode", ["0", "off"])
@pytest.mark.parametrize("engine", ENGINES)
def test_both_engines_see_xray_shared_libraries(build, profile, mode, engine):
    skip_unless_supported("-fxray-instrument", "-fxray-shared", "-fPIC", "-shared")
    # A library registers with compiler-rt in a constructor, so its other constructors may run unseen.
    tree = """
        main 1
          one_run 1
            one_leaf 200000
          two_run 1
            two_leaf 300000
        """
    libraries = [build_plugin(build, name, engine="compiler-rt") for name in ("one", "two")]
    hazard = Hazard(
        "library_user.c",
        tree,
        flags=[*libraries, *(f"-Wl,-rpath,{library.parent}" for library in libraries)],
        at_least=dict.fromkeys(["one_init", "two_init", "one_fini", "two_fini"], 0),
    )
    program = build_hazard(build, hazard, "-O2", engine="compiler-rt")
    check_hazard(hazard, program, profile, {**MODES[mode], "FLIP_ENGINE": engine})


@pytest.mark.parametrize("policy", ["mdwe", "seccomp"])
@pytest.mark.parametrize("engine", ENGINES)
def test_text_that_cannot_be_made_writable_gets_one_clear_message(build, tmp_path, policy, engine):
    launcher = build("forbid_writable_text.c", sleds=False)
    if run([launcher, policy, "/bin/true"]).returncode == UNSUPPORTED:
        pytest.skip(f"this kernel lacks {policy}")
    program = build("simple.c", engine="compiler-rt")
    result = run([launcher, policy, program], env={"FLIP_ENGINE": engine}, cwd=tmp_path)
    (message,) = result.stderr.splitlines()
    assert message.startswith("flip: ")
    assert "writable" in message
    # Either it stops before main, or the program runs as it would without FLIP.
    assert (result.returncode, result.stdout) in [(2, ""), (0, succeed([build("simple.c")]))]
