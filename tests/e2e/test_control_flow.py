"""Programs that do not leave their functions in the order in which they entered them."""

import pytest
from checks import MODES, Hazard, at_every_level_and_mode, build_hazard, check_flat_memory, check_hazard
from harness import CLANG, Report, facts, run, run_profiled

HAZARDS = {
    "exceptions": Hazard(
        "exceptions.cc",
        """
        main 1
          catcher 1
            rethrower 3000
              guarded 3000
                thrower 3000
                clean_up 3000
              before_rethrow 3000
            after_catch 3000
          after_loop 1
        """,
    ),
    "longjmp": Hazard(
        "longjmp.c",
        """
        main 1
          in_a_loop 1
            skipped 100000
              jumper 100000
            after_jump 50000
        """,
        ["in_a_loop"],
    ),
    "longjmp_out_of_a_handler": Hazard(
        "longjmp.c",
        """
        main 1
          out_of_a_handler 1
            raiser 3000
              on_signal 3000
                jumper 3000
            after_jump 3000
        """,
        ["out_of_a_handler"],
    ),
    "longjmp_before_a_callback": Hazard(
        "longjmp.c",
        """
        main 1
          before_a_callback 1
            skipped 50000
              jumper 50000
            compare 50000
        """,
        ["before_a_callback"],
    ),
    "tier_changes": Hazard(
        "tier_changes.c",
        """
        main 1
        worker 8
          outer 160080
            middle 160080
              leaf 800000
        """,
    ),
    # A function's callees include the one that it ends in.
    "tail_calls": Hazard(
        "tail_calls.c",
        """
        main 1
          ping 1
            pong 1
              ping 100000
                pong 99999
          direct 40000
            target 40000
              leaf 40000
          indirect 40000
            target 40000
              leaf 40000
          conditional 40000
            leaf 20000
            target 20000
              leaf 20000
          into_libc 40000
          many_exits 40000
            leaf 10000
            target 10000
              leaf 10000
          no_exit 1
            leaf 1
        """,
        status=3,
    ),
    # A recursive call is a leaf; what it calls hangs under the outermost call.
    "recursion": Hazard(
        "recursion.c",
        """
        main 1
          descend 2
            descend 200000
            at_bottom 2
          is_even 2
            is_odd 2
              is_even 100000
                is_odd 99998
        """,
    ),
    "swapcontext": Hazard(
        "contexts.c",
        """
        main 1
          schedule 1
            resume 4000
            on_own_stack 4000
        fiber_body 2
          on_other_stack 3998
          yield 3998
        """,
        ["swapped"],
        switches_stacks=True,
        other_edges=[("resume", "fiber_body")],
    ),
    "sigaltstack": Hazard(
        "contexts.c",
        """
        main 1
          raiser 2
            on_signal 4000
              on_other_stack 4000
            on_own_stack 4000
        """,
        ["signal_stacks"],
        switches_stacks=True,
    ),
    "coroutines": Hazard(
        "coroutines.cc",
        """
        main 1
          _Z7Squaresv 1
          consume 1
            _Z7Squaresv.resume 30000
              square 30000
        worker 1
          consume 1
            _Z7Squaresv.resume 30000
              square 30000
        """,
    ),
    "signal_handlers": Hazard(
        "signal_handlers.c",
        """
        main 1
          hot ?
            leaf ?
        """,
        interrupts=["on_alarm", "on_prof"],
        other_edges=[("on_alarm", "leaf"), ("on_prof", "leaf")],
    ),
    "own_malloc": Hazard(
        "own_malloc.c",
        """
        main 1
          allocate 50000
        allocate 50000
        """,
        at_least={"malloc": 100000, "carve": 100000, "free": 100000},
        flags=["-fno-builtin"],
    ),
    "own_operator_new": Hazard(
        "own_new.cc",
        """
        main 1
          allocate 200000
            _Znwm 200000
            _ZdlPv 200000
        """,
    ),
}


@pytest.mark.parametrize("name", HAZARDS)
@at_every_level_and_mode
def test_control_flow(build, profile, name, level, mode):
    hazard = HAZARDS[name]
    program = build_hazard(build, hazard, level)
    if name == "tail_calls" and facts(run([program, "probe"]))["makes_tail_calls"] == [0]:
        pytest.skip(f"{CLANG} {level} ignores musttail and emits real calls")
    check_hazard(hazard, program, profile, MODES[mode])


@pytest.mark.parametrize(("name", "skipped"), [("exceptions", "thrower"), ("longjmp", "jumper")])
def test_a_million_skipped_exits_cost_no_memory(build, profile, name, skipped):
    hazard = HAZARDS[name]
    env = {**MODES["off"], "FLIP_SNAPSHOT_INTERVAL": "off", "ROUNDS": 1_000_000}
    check_flat_memory(run_profiled([build_hazard(build, hazard, "-O2"), *hazard.arguments], profile, env=env))
    assert Report(profile)[skipped]["calls"] == 1_000_000


@pytest.mark.parametrize("mode", MODES)
def test_recursion_is_charged_once_in_a_small_tree(build, profile, mode):
    run_profiled([build_hazard(build, HAZARDS["recursion"], "-O2")], profile, env=MODES[mode])
    report = Report(profile)
    assert 0 < report["at_bottom"]["total_s"] <= report["descend"]["total_s"]
    assert report["descend"]["total_s"] + report["is_even"]["total_s"] <= report["main"]["total_s"] * 1.001
    assert max(len(path) for path, _ in report.nodes()) < 20
