"""Programs that change their own process: its rights, root, namespaces, system calls and locked memory."""

import contextlib
import os
import platform
import signal
import tempfile
from pathlib import Path

import pytest
from checks import MODES, NO_TAIL_CALLS, PAGE_FAULT_EVENT, build_plugin, flip_messages, skip_unless_counted
from harness import REPOSITORY, Report, facts, finish, flip, run, start, under_flip, wait_until
from test_metrics import fake_papi, program  # noqa: F401
from traces import read_traces

UNSUPPORTED = 77
WHOLE_RUN = {"before": 1, "after": 1, "leaf": 1_001_000}


def run_both(command, profile, env=None, prefix=()):
    """Returns the runs without and under FLIP, which must agree."""
    plain = run([*prefix, *command], env=env, cwd=profile.parent)
    if plain.returncode == UNSUPPORTED:
        pytest.skip(f"the system does not allow it here: {plain.stderr.strip()}")
    assert plain.returncode not in (1, 99, -signal.SIGSYS, -signal.SIGABRT), plain.stderr
    result = run([*prefix, *under_flip(command, profile)], env=env, cwd=profile.parent)
    assert (result.returncode, result.stdout) == (plain.returncode, plain.stdout), result.stderr
    return plain, result


def check_whole(profile, calls, processes=1):
    report = Report(profile)
    assert report.calls() == calls
    assert all(report[name]["calls_exact"] for name in calls)
    assert (report.json["complete"], report.json["processes"]) == (True, processes)
    return report


def processes_that_map(file):
    for directory in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # It may have ended since.
            if str(file) in (directory / "maps").read_text():
                yield directory


@pytest.fixture
def gives_up(build, profile):
    # The same path exists in the jail, where nothing of FLIP's may appear.
    inside = profile.parent / "jail" / profile.parent.relative_to("/")
    inside.mkdir(parents=True)
    yield lambda steps: [build("gives_up_rights.c", flags=["-O2", NO_TAIL_CALLS]), *steps.split()]
    assert list(inside.iterdir()) == []


CHANGES = [
    *(f"set{kind}{which}id" for kind in ("", "e", "re", "res", "fs") for which in "ug"),
    "setgroups",
    "initgroups",
    "raw_setresuid",
    "capset",
    "raw_capset",
    "bounding_set",
    "no_new_privs",
    "raw_no_new_privs",
    "no_new_privs landlock",
    "chroot",
    "chroot fail",
    "new_user",
    "raw_new_user",
    "new_user new_mounts cover_directory",
    "setns",
    "toggle_in_threads",
    "thread_leaves_network setuid",
    "chroot setgroups setgid setuid close_all no_new_privs",
]


@pytest.mark.parametrize("steps", CHANGES)
def test_no_thread_keeps_a_right_and_the_profile_is_whole(gives_up, profile, steps):
    _, result = run_both(gives_up(steps), profile)
    assert flip_messages(result) == []
    assert facts(result)["threads"] == [2]
    check_whole(profile, {"main": 1, **WHOLE_RUN}, processes=2 if steps == "setns" else 1)


@pytest.mark.parametrize(
    "steps", ["new_user", "chroot setuid close_all no_new_privs", "no_new_privs landlock"]
)
def test_trace_goes_on(gives_up, profile, steps):
    _, result = run_both(gives_up(steps), profile, {"FLIP_TRACE": "1", "ROUNDS": 1000, **MODES["off"]})
    assert flip_messages(result) == []
    assert facts(result)["threads"] == [3]
    calls = {"main": 1, **WHOLE_RUN, "leaf": 2000}
    check_whole(profile, calls)
    (trace,) = read_traces(profile)
    assert (trace.calls(), trace.ends_early) == (calls, False)


@pytest.mark.parametrize("steps", ["setuid", "no_new_privs landlock"])
def test_snapshots_go_on_in_the_file_that_was_kept(gives_up, profile, steps):
    if run(gives_up(steps)).returncode == UNSUPPORTED:
        pytest.skip(f"the system does not allow {steps} here")
    process = start(under_flip(gives_up(f"{steps} pause"), profile), env={"FLIP_SNAPSHOT_INTERVAL": "20ms"})
    try:
        wait_until(lambda: '"after"' in flip("report", profile, "--format", "json").stdout, process)
        (path,) = profile.glob("*.process")
        with path.open("rb") as file:
            process.terminate()
            assert finish(process).returncode == -signal.SIGTERM
            assert os.path.samestat(os.fstat(file.fileno()), path.stat())
    finally:
        process.kill()
    assert Report(profile).calls()["after"] == 1
    assert "SIGTERM" in flip("report", profile).stdout


def test_live_control_and_energy_go_on_without_privileges(gives_up, profile, fake_papi):  # noqa: F811
    if os.geteuid() != 0:
        pytest.skip("needs root")
    env = {**fake_papi, "FLIP_METRICS": "energy", "FLIP_SNAPSHOT_INTERVAL": "off"}
    process = start(under_flip(gives_up("setuid pause"), profile), env=env)

    def has_late_work():
        flip("ctl", profile, "snapshot")
        return '"after"' in flip("report", profile, "--format", "json").stdout

    try:
        wait_until(has_late_work, process)
        statuses = [
            Path(directory, "status").read_text()
            for directory in processes_that_map(fake_papi["FAKE_SOCKET"])
        ]
    finally:
        process.kill()
        finish(process)
    (poller,) = (status for status in statuses if status.startswith("Name:\tflip-papi"))
    assert "Uid:\t65534\t65534\t65534\t65534\n" in poller
    assert f"CapPrm:\t{0:016}\n" in poller


def test_without_a_thread_the_last_snapshot_is_still_written(gives_up, profile):
    _, result = run_both(gives_up("new_user new_pids chroot"), profile, {"HAS_NO_THREAD": 1})
    (message,) = flip_messages(result)
    assert "PID or time namespace" in message
    check_whole(profile, {"main": 1, **WHOLE_RUN})


@pytest.mark.parametrize("steps", ["setuid", "chroot", "no_new_privs landlock"])
def test_child_that_can_create_no_file_runs_and_is_missed(gives_up, profile, steps):
    run_both(gives_up(f"{steps} child"), profile)
    report = check_whole(profile, {"main": 1, **WHOLE_RUN})
    assert any("a child process has no profile" in str(warning) for warning in report.json["warnings"])


def test_daemon_of_another_user_has_a_profile_in_a_directory_made_for_it(gives_up):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    # pytest's directories are closed to other users.
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)
        profile = Path(directory, "test.flip")
        profile.mkdir()
        os.chown(profile, 4242, 4242)
        run_both(gives_up("setuid daemon"), profile, prefix=["sh", "-c", 'umask 022; exec "$@"', "sh"])
        check_whole(profile, {"main": 1, **WHOLE_RUN}, processes=2)


def filtering(build, case):
    return [
        build("filters_itself.c", flags=["-O2", NO_TAIL_CALLS, f"-I{REPOSITORY}/include", "-lseccomp"]),
        case,
    ]


@pytest.mark.parametrize(
    "case",
    [
        "by_prctl",
        "by_library",
        "strict",
        "without_clock",
        "all_threads",
        "threads_forks_and_signals",
        "starts_programs",
        "opens_a_plugin",
    ],
)
@pytest.mark.parametrize("setting", ["0", "3%", "off", "trace"])
def test_flip_saves_and_steps_aside(build, profile, case, setting):
    if case == "without_clock" and platform.machine() != "x86_64":
        pytest.skip("PR_SET_TSC is for x86")
    env = {**MODES.get(setting, {"FLIP_TRACE": "1"}), "PLUGIN": build_plugin(build, "first")}
    plain, result = run_both(filtering(build, case), profile, env)
    assert "done" in plain.stdout
    (message,) = flip_messages(result)
    assert "its profile ends there" in message

    report = Report(profile)
    assert (report.json["complete"], report.json["processes"]) == (False, 1)
    assert report.json["ending"] == "stepped aside"
    assert "killed" not in report.json["incomplete"]
    assert any("its profile ends there" in str(warning) for warning in report.json["warnings"])
    assert report.calls().keys() == {"main", "early", "before", "leaf"}
    assert report["leaf"]["calls"] >= 1000
    assert [function["name"] for function in report.functions if function["calls_exact"]] == []


def test_probing_for_seccomp_is_no_filter(build, profile):
    _, result = run_both(filtering(build, "only_probes"), profile)
    assert flip_messages(result) == []
    check_whole(profile, {"main": 1, "early": 1, **WHOLE_RUN})


def test_flip_goes_on_after_a_refused_filter(build, profile):
    run_both(filtering(build, "is_refused"), profile)
    report = Report(profile)
    assert report.calls() == {"main": 1, "early": 1, **WHOLE_RUN}
    assert report.json["warnings"] == []


CURRENT, FUTURE, ON_FAULT = 1, 2, 4


def with_usual_lock_limit(has_capability=False):
    prefix = ["prlimit", f"--memlock={8 << 20}"]
    if os.geteuid() == 0 and not has_capability:
        prefix += ["setpriv", "--bounding-set=-ipc_lock"]
    elif has_capability and os.geteuid() != 0:
        pytest.skip("needs root")
    if (probe := run([*prefix, "true"])).returncode != 0:
        pytest.skip(f"cannot set the limit: {probe.stderr.strip()}")
    return prefix


@pytest.mark.parametrize(
    "arguments",
    [
        (CURRENT, 0),
        (FUTURE, 0),
        (CURRENT | FUTURE, 0),
        (CURRENT | FUTURE, 0, "raw"),
        (CURRENT | FUTURE | ON_FAULT, 0),
        (CURRENT | FUTURE, 20),
        (ON_FAULT, 0),
    ],
    ids=str,
)
@pytest.mark.parametrize("has_capability", [False, True])
def test_mlockall_locks_the_programs_memory_alone(build, profile, arguments, has_capability):
    prefix = with_usual_lock_limit(has_capability)
    plain, result = run_both(
        [build("locks_memory.c", flags=["-O2", NO_TAIL_CALLS]), *arguments], profile, prefix=prefix
    )
    assert flip_messages(result) == []
    # FLIP brings libm and uses the heap. One thread's state or signal stack would add more.
    assert facts(result)["locked_kb"][0] - facts(plain)["locked_kb"][0] < 1536
    assert facts(result)["resident_kb"][0] - facts(plain)["resident_kb"][0] < 4096
    check_whole(profile, {"main": 1, "worker": 4, "before": 4, "after": 1, "leaf": 1_004_000})


def test_mlockall_leaves_out_a_plugin_that_is_being_copied(build, profile):
    plugin = profile.with_name("libfirst.so")
    plugin.write_bytes(build_plugin(build, "first").read_bytes())
    os.truncate(plugin, 50 << 20)
    command = [build("locks_memory.c", flags=["-O2", NO_TAIL_CALLS]), CURRENT, 0]
    _, result = run_both(command, profile, {"EARLY_PLUGIN": plugin}, with_usual_lock_limit())
    assert result.stdout.startswith("result 0")


def test_mlockall_leaves_out_the_buffers_of_counters(build, profile):
    skip_unless_counted(PAGE_FAULT_EVENT)
    command = [build("locks_memory.c", flags=["-O2", NO_TAIL_CALLS]), CURRENT, 0]
    env = {"ROUNDS": 24, "FLIP_METRICS": "perf::PAGE-FAULTS"}
    _, result = run_both(command, profile, env, with_usual_lock_limit())
    assert result.stdout.startswith("result 0")


def test_mlockall_leaves_out_flips_view_of_a_plugin(build, profile):
    plugin = profile.with_name("libfirst.so")
    plugin.write_bytes(build_plugin(build, "first").read_bytes())
    os.truncate(plugin, 20 << 20)
    command = [build("locks_memory.c", flags=["-O2", NO_TAIL_CALLS]), FUTURE, 0]
    plain, result = run_both(command, profile, {"PLUGIN": plugin})
    assert flip_messages(result) == []
    assert facts(result)["locked_kb"][0] - facts(plain)["locked_kb"][0] < 1024


@pytest.mark.parametrize(
    ("case", "processes"),
    [
        ("bare_fork", 2),
        ("raw_clone", 2),
        ("raw_clone3", 2),
        ("clone_with_function", 2),
        ("becomes_daemon", 2),
        ("raw_exec", 2),
        ("raw_exit_group", 1),
        ("raw_exit", 1),
        ("raw_exit_of_two_threads", 1),
    ],
)
@pytest.mark.parametrize("mode", MODES)
def test_work_is_kept_where_libc_runs_no_handler(build, profile, case, processes, mode):
    run_both([build("bypasses_libc.c", flags=["-O2", NO_TAIL_CALLS]), case], profile, MODES[mode])
    check_whole(profile, WHOLE_RUN, processes)
