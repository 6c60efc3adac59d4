"""Runs that end badly, and profiles that cannot be written."""

import os
import signal

import pytest
import soak
from checks import (
    MODES,
    NO_TAIL_CALLS,
    Hazard,
    at_every_level_and_mode,
    build_hazard,
    check_hazard,
    flip_messages,
    in_order,
)
from harness import Report, finish, run, run_profiled, start, under_flip, wait_until

DEATHS = {
    "sigterm": signal.SIGTERM,
    "segfault": signal.SIGSEGV,
    "abort": signal.SIGABRT,
    "overflow": signal.SIGSEGV,
}


def dying(death, *handler, status):
    tree = """
        main 1
          doomed 1
            leaf 100000
        bystander 1
          wait_forever 1
        """
    at_least = {"overflow": 100} if death == "overflow" else {}
    if handler:
        at_least["on_death"] = 1
    return Hazard("deaths.c", tree, [death, *handler], status=status, at_least=at_least)


def has_stack(report, *frames):
    return any(in_order(stack["frames"], *frames) for stack in report.json["stacks"])


def check_death(build, profile, level, mode, death, *handler):
    hazard = dying(death, *handler, status=-DEATHS[death])
    report = check_hazard(hazard, build_hazard(build, hazard, level), profile, MODES[mode])
    assert has_stack(report, *(["overflow"] if death == "overflow" else ["main", "doomed"]))
    assert has_stack(report, "bystander", "wait_forever")


@pytest.mark.parametrize("death", DEATHS)
@at_every_level_and_mode
def test_death_leaves_a_last_snapshot(build, profile, death, level, mode):
    check_death(build, profile, level, mode, death)


@pytest.mark.parametrize("death", DEATHS)
@pytest.mark.parametrize("handler", ["resethand", "restores_default"])
@pytest.mark.parametrize("mode", MODES)
def test_handler_that_raises_again_runs_before_the_last_snapshot(build, profile, death, handler, mode):
    check_death(build, profile, "-O2", mode, death, handler)


@pytest.mark.parametrize("mode", MODES)
def test_abort_is_fatal_after_a_handler_returns(build, profile, mode):
    check_death(build, profile, "-O2", mode, "abort", "returns")


@pytest.mark.parametrize(
    ("death", "handler", "status"), [*((death, "exits", 9) for death in DEATHS), ("sigterm", "returns", 0)]
)
@pytest.mark.parametrize("mode", MODES)
def test_handler_decides_how_the_program_ends(build, profile, death, handler, status, mode):
    hazard = dying(death, handler, status=status)
    check_hazard(hazard, build_hazard(build, hazard, "-O2"), profile, MODES[mode])


@pytest.mark.parametrize("mode", MODES)
def test_no_thread_runs_on_to_exit_after_sigterm(build, profile, mode):
    tree = """
        main 1
        terminator 1
        """
    hazard = Hazard("threads.c", tree, ["exits_after_sigterm"], status=-signal.SIGTERM)
    check_hazard(hazard, build_hazard(build, hazard, "-O2"), profile, MODES[mode])


def test_inherited_sigterm_stays_ignored(build, profile):
    program = build("deaths.c", flags=["-O2", NO_TAIL_CALLS])
    result = run(["env", "--ignore-signal=TERM", *under_flip([program, "sigterm"], profile)])
    assert (result.returncode, result.stdout) == (0, "survived\n")
    assert Report(profile).json["complete"]


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGTERM], ids=lambda sent: sent.name)
@pytest.mark.parametrize("mode", MODES)
def test_killed_run_shows_where_each_thread_was(build, profile, sent, mode):
    program = build("endless.c", flags=["-O2", NO_TAIL_CALLS])
    process = start(under_flip([program], profile), env={**MODES[mode], "FLIP_SNAPSHOT_INTERVAL": "50ms"})

    def all_threads_are_under_way():
        if not any(profile.glob("*.process")):
            return False
        report = Report(profile)
        sampled = (f["symbol"] for f in report.functions if f["total_s"] and f["total_s"] > 0.02)
        return {"main_loop", "worker_loop"} <= set(sampled) and "wait_forever" in report.calls()

    try:
        wait_until(all_threads_are_under_way, process)
    finally:
        process.send_signal(sent)
    assert finish(process).returncode == -sent

    report = Report(profile)
    assert not report.json["complete"]
    assert len({stack["tid"] for stack in report.json["stacks"]}) == 3
    assert {stack["pid"] for stack in report.json["stacks"]} == {process.pid}
    assert has_stack(report, "main", "main_loop")
    assert has_stack(report, "worker", "worker_loop")
    assert has_stack(report, "sleeper", "wait_forever")


def test_snapshots_can_be_switched_off(build, profile):
    program = build("endless.c", flags=["-O2", NO_TAIL_CALLS])
    # Longer than the first snapshot would take to come.
    run(
        ["timeout", "-s", "KILL", "1.5", *under_flip([program], profile)],
        env={"FLIP_SNAPSHOT_INTERVAL": "off"},
    )
    assert list(profile.glob("*.process")) == []


def test_kills_at_random_moments_leave_readable_profiles(build, tmp_path):
    soak.kill(build, tmp_path, runs=10, seed=1)


def test_stress_keeps_counts_exact_and_memory_flat(build, tmp_path):
    soak.stress(build, tmp_path, seconds=4)


def run_on_small_disk(directory, script, *command):
    """Runs a shell script, with the command as "$@", in a private 1 MiB file system."""
    disk = directory / "disk"
    disk.mkdir()
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=1m tmpfs disk && cd disk"
    probe = run([*private, mount], cwd=directory)
    if probe.returncode != 0:
        pytest.skip(f"cannot mount a private tmpfs: {probe.stderr.strip()}")
    return run([*private, f"{mount} && {{ {script}; }}", "sh", *command], cwd=directory)


def check_last_good_snapshot_is_kept(result, profile):
    assert (result.returncode, result.stdout) == (0, "finished\n")
    (message,) = flip_messages(result)
    assert profile.name in message
    report = Report(profile)
    assert not report.json["complete"]
    assert report.calls() == {"main": 1, "before": 1}


def test_disk_that_fills_keeps_the_last_good_snapshot(build, profile):
    command = under_flip([build("no_space.c"), "fills_disk"], profile.name)
    result = run_on_small_disk(profile.parent, f'FLIP_COPY_LIMIT=0 "$@" && cp -r {profile.name} ..', *command)
    check_last_good_snapshot_is_kept(result, profile)


def test_file_size_limit_keeps_the_last_good_snapshot(build, profile):
    check_last_good_snapshot_is_kept(
        run_profiled([build("no_space.c"), "limits_file_size"], profile, env={"FLIP_COPY_LIMIT": 0}), profile
    )


def check_stopped_before_main(result, profile, cause):
    assert (result.returncode, result.stdout) == (2, "")
    (message,) = result.stderr.splitlines()
    assert message.startswith("flip: ")
    assert profile.name in message
    assert cause in message


def test_full_disk_is_reported_before_main(build, profile):
    command = under_flip([build("simple.c")], profile.name)
    result = run_on_small_disk(profile.parent, 'cat /dev/zero >filler 2>/dev/null; "$@"', *command)
    check_stopped_before_main(result, profile, "No space left")


def test_read_only_directory_is_reported_before_main(build, profile):
    # Without its capabilities root obeys permissions like any user, and can still reach the build.
    as_ordinary_user = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    profile.parent.chmod(0o555)
    if run([*as_ordinary_user, "test", "!", "-w", profile.parent]).returncode != 0:
        pytest.skip("cannot give up root's right to write everywhere")
    result = run([*as_ordinary_user, *under_flip([build("simple.c")], profile)])
    check_stopped_before_main(result, profile, "Permission denied")
