"""Processes and threads that start and end, and programs that change what they share with FLIP."""

from dataclasses import replace

import pytest
from checks import MODES, Hazard, at_every_level_and_mode, build_hazard, check_flat_memory, check_hazard
from harness import Report, facts, run_profiled


def with_a_child(case, main_calls):
    tree = f"""
        main {main_calls}
          before 1
            leaf 50000
          in_child 1
            leaf 50000
          after 1
            leaf 50000
        """
    return Hazard("processes.c", tree, [case], processes=2)


def working(source, case, **details):
    tree = """
        main 1
          work 1
            leaf 100000
        """
    return Hazard(source, tree, [case], **details)


def surrounding(case):
    # Whatever a snapshot does to the program then happens while the program is looking.
    return working("surroundings.c", case, env={"FLIP_SNAPSHOT_INTERVAL": "2ms"})


HAZARDS = {
    "fork": with_a_child("forked", main_calls=1),
    "system": with_a_child("through_shell", main_calls=2),
    "posix_spawn": with_a_child("spawned", main_calls=2),
    "fork_twice": Hazard(
        "processes.c",
        """
        main 1
          before 1
            leaf 50000
          in_child 1
            leaf 50000
          after 1
            leaf 50000
        child_worker 1
          in_child 1
            leaf 50000
        """,
        ["forked_twice"],
        processes=3,
    ),
    "fork_among_threads": Hazard(
        "processes.c",
        """
        main 1
          in_child 4
            leaf 200000
        worker 2
          busy ?
        """,
        ["forked_among_threads"],
        processes=5,
    ),
    "vfork": Hazard(
        "processes.c",
        """
        main 2
          before 1
            leaf 50000
          leaf 2
          in_child 1
            leaf 50000
          after 2
            leaf 100000
        """,
        ["vforked"],
        processes=2,
    ),
    "exec": Hazard(
        "processes.c",
        """
        main 2
          before 1
            leaf 50000
          in_child 1
            leaf 50000
        """,
        ["replaced"],
        status=7,
        processes=2,
    ),
    "exec_without_flip": Hazard(
        "processes.c",
        """
        main 1
          before 1
            leaf 50000
        """,
        ["replaced_without_flip"],
    ),
    "failed_exec": Hazard(
        "processes.c",
        """
        main 1
          before 1
            leaf 50000
          after 1
            leaf 50000
        """,
        ["failed_exec"],
    ),
    "pthread_exit": Hazard(
        "threads.c",
        """
        main 1
        quitter 2
          work 2
            leaf 200000
          quit 2
        """,
        ["exiting"],
    ),
    "pthread_exit_from_main": Hazard(
        "threads.c",
        """
        main 1
          quit 1
        survivor 1
          work 1
            leaf 100000
        """,
        ["main_exits_first"],
    ),
    "cancellation": Hazard(
        "threads.c",
        """
        main 1
        victim 2
          work 2
            leaf 200000
          await_cancellation 2
          clean_up 2
        already_cancelled 1
          work 1
            leaf 100000
        """,
        ["cancelled"],
    ),
    "small_stack": Hazard(
        "threads.c",
        """
        main 1
        cramped 1
          work 1
            leaf 100000
        """,
        ["small_stack"],
    ),
    "short_threads": Hazard(
        "threads.c",
        """
        main 1
        brief 300
          leaf 300
        """,
        ["short_lived"],
    ),
    "threads_started_by_libc": Hazard(
        "threads.c",
        """
        main 1
          work 1
            leaf 100000
        c11_worker 1
          work 1
            leaf 100000
        on_timer 1
          work 1
            leaf 100000
        """,
        ["started_by_libc"],
    ),
    "setgid_among_threads": Hazard(
        "threads.c",
        """
        main 1
        worker 2
          work 2
            leaf 200000
        """,
        ["changing_ids"],
    ),
    "exit_from_a_worker": Hazard(
        "exits.c",
        """
        main 1
        endless 1
        exiter 1
          work 1
            leaf 100000
          on_exit_called 1
            leaf 1
        """,
        ["from_worker"],
        status=4,
        at_least={"busy": 1000},
    ),
    "_exit": working("exits.c", "immediate", status=5),
    "_Exit": working("exits.c", "immediate_c99", status=6),
    "quick_exit": Hazard(
        "exits.c",
        """
        main 1
          work 1
            leaf 100000
          on_exit_called 1
            leaf 1
        """,
        ["quick"],
        status=7,
    ),
    "constructors_and_destructors": Hazard(
        "lifetimes.cc",
        """
        first_constructor 1
          leaf 20000
        construct_static 1
          leaf 20000
        main 1
          use_thread_local 1
        worker 2
          use_thread_local 2
        destroy_thread_local 3
          leaf 60000
        destroy_key 8
          leaf 160000
        at_exit 1
          leaf 20000
        destroy_static 1
          leaf 20000
        last_destructor 1
          leaf 20000
        """,
    ),
    "chdir": surrounding("changes_directory"),
    "reused_descriptors": surrounding("reuses_descriptors"),
    "closed_standard_streams": surrounding("closes_standard_streams"),
    "descriptor_numbers": surrounding("counts_on_descriptor_numbers"),
    "blocked_signals": surrounding("blocks_signals"),
    "owned_signals": surrounding("owns_signals"),
    "sleeps": surrounding("sleeps"),
    "sigwait": surrounding("waits_for_signals"),
    "signal_queries": surrounding("queries_signals"),
}


@pytest.mark.parametrize("name", HAZARDS)
@at_every_level_and_mode
def test_process_life(build, profile, name, level, mode):
    hazard = HAZARDS[name]
    check_hazard(hazard, build_hazard(build, hazard, level), profile, MODES[mode])
    # The program may have given FLIP's descriptor numbers to a file of its own.
    assert [path for path in profile.parent.iterdir() if path != profile and path.stat().st_size > 0] == []


@pytest.mark.parametrize("name", ["fork", "system", "posix_spawn"])
@pytest.mark.parametrize("mode", MODES)
def test_child_starts_empty_in_its_own_file(build, profile, name, mode):
    hazard = HAZARDS[name]
    run_profiled([build_hazard(build, hazard, "-O2"), *hazard.arguments], profile, env=MODES[mode])
    child, parent = sorted((Report(file).calls() for file in profile.glob("*.process")), key=len)
    assert parent == {"main": 1, "before": 1, "after": 1, "leaf": 100000}
    assert child == {"in_child": 1, "leaf": 50000, **({} if name == "fork" else {"main": 1})}


def test_child_does_not_repeat_its_parents_tier_changes(build, profile):
    hazard = HAZARDS["fork"]
    run_profiled([build_hazard(build, hazard, "-O2"), *hazard.arguments], profile, env=MODES["3%"])
    child, parent = sorted((Report(file) for file in profile.glob("*.process")), key=lambda r: len(r.calls()))
    assert parent["leaf"]["tier_changes"] > 0
    assert child["leaf"]["timed_calls"] > 0 or child["leaf"]["tier_changes"] == 0


@pytest.mark.parametrize("mode", ["0", "off"])
def test_a_hundred_thousand_threads_cost_no_memory(build, profile, mode):
    hazard = HAZARDS["short_threads"]
    env = {**MODES[mode], "FLIP_SNAPSHOT_INTERVAL": "off", "ROUNDS": 100_000}
    check_flat_memory(run_profiled([build_hazard(build, hazard, "-O2"), *hazard.arguments], profile, env=env))
    report = Report(profile)
    assert report.calls() == {"main": 1, "brief": 100_000, "leaf": 100_000}
    assert report.json["threads"] == 100_001


def test_over_a_thousand_threads_live_at_once(build, profile):
    tree = """
        main 1
        one_of_many 1100
          leaf 1100
        """
    hazard = replace(HAZARDS["short_threads"], tree=tree, arguments=["many_at_once"])
    report = check_hazard(hazard, build_hazard(build, hazard, "-O2"), profile, MODES["off"])
    assert report.json["threads"] == 1101


@pytest.mark.parametrize("mode", MODES)
def test_threads_start_while_another_changes_ids(build, profile, mode):
    tree = """
        main 1
        starter 1
        idle 200
        """
    hazard = Hazard("threads.c", tree, ["changing_ids_while_starting"])
    check_hazard(hazard, build_hazard(build, hazard, "-O2"), profile, MODES[mode])


def test_close_after_fork_releases_a_lock_at_once(build, profile):
    tree = """
        main 1
          leaf 20
        """
    hazard = Hazard("processes.c", tree, ["forked_with_a_lock"], processes=21)
    check_hazard(hazard, build_hazard(build, hazard, "-O2"), profile, MODES["3%"])


def test_children_forked_in_a_handler_live_and_start_empty(build, profile):
    children = 40
    program = build_hazard(build, HAZARDS["fork"], "-O2")
    result = run_profiled([program, "forked_in_a_handler"], profile, env=MODES["off"])
    assert (result.returncode, result.stdout) == (0, "0\n" * children), result.stderr

    report = Report(profile)
    assert report.json["processes"] == children + 1
    calls = report.calls()
    # A child may count the one call that was about to begin.
    (in_parent,) = facts(result)["interrupted"]
    assert in_parent <= calls.pop("interrupted") <= in_parent + children
    assert calls == {"main": 1, "after_handler": children + 1, "leaf": children + 1}


@pytest.mark.parametrize("mode", MODES)
def test_handler_without_a_signal_stack_runs_on_its_threads_stack(build, profile, mode):
    tree = """
        main 1
          on_signal 1
        """
    hazard = Hazard("big_handler.c", tree)
    check_hazard(hazard, build_hazard(build, hazard, "-O2"), profile, MODES[mode])
