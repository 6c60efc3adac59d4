"""Every way to end that leaves FLIP a chance to save, and handlers that run where they would without it."""

import platform
import signal

import pytest
from checks import MODES, NO_TAIL_CALLS, flip_messages
from harness import Report, run, run_profiled

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the program has x86-64 instructions")

FLAGS = ["-O2", NO_TAIL_CALLS, "-D_FORTIFY_SOURCE=2"]
CALLS = {"main": 1, "work": 1, "leaf": 100000}
HARMLESS = {signal.SIGCHLD, signal.SIGCONT, signal.SIGURG, signal.SIGWINCH}
STOPPING = {signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU}
FATAL = sorted(int(number) for number in signal.valid_signals() - HARMLESS - STOPPING - {signal.SIGKILL})


@pytest.fixture
def check(build, profile):
    """Runs a case with and without FLIP, with no snapshot but the last."""
    program = build("signals.c", flags=FLAGS)

    def check_case(*arguments, status=0, mode="3%", calls=CALLS):
        command = ["env", "--default-signal", program, *arguments]
        plain = run(command)
        assert plain.returncode == status, plain.stderr
        result = run_profiled(command, profile, env={**MODES[mode], "FLIP_SNAPSHOT_INTERVAL": "off"})
        assert (result.returncode, result.stdout, flip_messages(result)) == (status, plain.stdout, [])
        report = Report(profile)
        assert report.calls() == calls
        assert report.json["complete"] == (status >= 0)
        return report

    return check_case


@pytest.mark.parametrize("number", FATAL)
def test_every_fatal_signal_leaves_a_last_snapshot(check, number):
    check("dies", number, status=-number)


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGPROF, signal.SIGRTMIN + 3], ids=int)
@pytest.mark.parametrize("case", ["dies_after_sigset", "dies_after_reset"])
def test_signal_whose_handler_is_gone_leaves_a_last_snapshot(check, case, number):
    check(case, int(number), status=-number)


def test_stack_overflow_that_no_handler_can_take_leaves_a_last_snapshot(check):
    check("overflows_with_a_handler_but_no_stack", status=-signal.SIGSEGV)


@pytest.mark.parametrize(
    "case", ["resumes_after_a_fault", "reuses_its_signal_stack", "jumps_down_from_its_signal_stack"]
)
@pytest.mark.parametrize("mode", MODES)
def test_only_handlers_touch_the_stacks_that_are_meant_for_them(check, case, mode):
    check(case, mode=mode)


@pytest.mark.parametrize("case", ["exits_by_instruction", "ends_its_thread_by_instruction"])
def test_exit_by_raw_system_call_leaves_a_last_snapshot(check, case):
    check(case, status=5)


@pytest.mark.parametrize(
    "case",
    [
        "exits_on_a_stack_that_it_gave_away",
        "exits_on_a_stack_that_it_unmapped",
        "takes_signals_at_once",
        "walks_its_stack_in_handlers",
        "forks_in_a_handler",
        "changes_user_in_a_handler",
    ],
)
def test_program_in_a_tight_spot_runs_as_without_flip(build, profile, case):
    command = [build("tight_spots.c", flags=FLAGS), case]
    plain = run(command)
    assert plain.returncode == 0, plain.stderr
    result = run_profiled(command, profile)
    assert (result.returncode, result.stdout) == (0, plain.stdout), result.stderr
    assert Report(profile).calls() == {"before": 1, "leaf": 1000}


def test_thread_that_libc_starts_for_a_message_has_counters_of_its_own(check):
    report = check("is_notified_of_a_message", mode="0", calls={**CALLS, "leaf": 100001})
    assert report.json["threads"] == 2


@pytest.mark.parametrize("case", ["takes_gs", "takes_gs_through_syscall"])
@pytest.mark.parametrize("mode", MODES)
def test_program_that_takes_gs_gets_it(build, profile, case, mode):
    command = [build("signals.c", flags=FLAGS), case]
    result = run_profiled(command, profile, env=MODES[mode])
    assert (result.returncode, result.stdout) == (0, "42, untouched 1\non signal stack 1\n0\n")
    (message,) = flip_messages(result)
    assert "%gs" in message
    assert Report(profile).calls() == CALLS
