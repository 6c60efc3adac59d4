"""`flip ctl`, `flip top`, `flip run --paused` and the same controls in the API."""

import contextlib
import fcntl
import json
import mmap
import os
import pty
import random
import re
import shutil
import signal
import subprocess
import tempfile
import termios
from pathlib import Path

import pytest
from checks import NO_TAIL_CALLS, PAGE_FAULT_EVENT, build_plugin, flip_messages, skip_unless_counted
from harness import (
    BUILD_DIR,
    FLIP,
    PROGRAMS,
    Report,
    facts,
    finish,
    flip,
    run,
    run_profiled,
    start,
    succeed,
    wait_until,
)
from test_compilers import need
from test_metrics import FAULTS, Counters
from test_mpi import MPI_SETTINGS, installed, peers, summary

# Aligned, so that the program can read the tier from an entry sled.
FLAGS = ["-O2", NO_TAIL_CALLS, "-falign-functions=16"]


def excluding(directory, *names):
    path = directory / f"no_{names[0]}.filter"
    path.write_text(f"SCOREP_REGION_NAMES_BEGIN\nEXCLUDE {' '.join(names)}\nSCOREP_REGION_NAMES_END\n")
    return path


def ctl(address, *words):
    return succeed([FLIP, "ctl", address, *words])


def statuses(address, *flags):
    return json.loads(ctl(address, "--format", "json", *flags))["processes"]


def refusal(*words):
    result = flip(*words)
    assert result.returncode == 2, result
    return result.stderr


def calls(report, name):
    return report[name]["calls"], report[name]["calls_exact"]


class Running:
    """A case of steered.c under FLIP."""

    def __init__(self, command, profile):
        self.profile = profile
        self.process = subprocess.Popen(
            [str(word) for word in command],
            env={name: value for name, value in os.environ.items() if not name.startswith("FLIP_")},
            cwd=profile.parent,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.pid = self.process.pid

    def do(self, verb, word=0):
        print(verb, word, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, finish(self.process)
        return answer.strip()

    def ctl(self, *words):
        return ctl(self.pid, *words)

    def end(self):
        (self.profile.parent / "end").touch()
        self.result = finish(self.process)
        assert (self.result.returncode, flip_messages(self.result)) == (0, []), self.result.stderr
        return Report(self.profile)

    def channel(self):
        self.ctl("status")  # It waits for FLIP's thread, which opens the channel while the program runs.
        (thread,) = (t for t in Path(f"/proc/{self.pid}/task").iterdir() if t.name != str(self.pid))
        return next(link for link in (thread / "fd").iterdir() if "flip-channel" in os.readlink(link))


@pytest.fixture
def program(build):
    return build("steered.c", flags=FLAGS)


@pytest.fixture
def launch(program, profile):
    started = []

    def launch(*options, case="obey", program=program):
        running = Running([FLIP, "run", "-o", profile, *options, "--", program, case], profile)
        started.append(running.process)
        if case == "obey":
            running.do("nothing")
        else:
            assert running.process.stdout.readline() == "ready\n"
        return running

    yield launch
    for process in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.mark.parametrize(("target", "tier"), [("off", "timed"), ("0", "counted")])
def test_off_rewrites_sleds_and_the_profile_says_what_it_missed(launch, target, tier):
    app = launch("--target", target)
    app.do("work", 1)
    assert app.do("sled") == tier
    assert app.ctl("off") == f"Switched off in process {app.pid}\n"
    assert (app.do("sled"), statuses(app.pid)[0]["recording"]) == ("off", "off")
    app.do("work", 10)
    app.do("burn", 30)
    app.ctl("ON")
    assert app.do("sled") == tier
    app.do("work", 100)
    app.ctl("off")
    report = app.end()
    assert (calls(report, "leaf"), report["leaf"]["tier"]) == ((101, False), tier)
    assert "burn" not in [function["name"] for function in report.functions]
    assert report.json["not_recorded"]["off_s"] > 0.03 > report.json["overhead"]["program_cpu_s"]
    text = " ".join(succeed([FLIP, "report", app.profile]).split())
    assert "every count is a lower bound" in text
    assert "≥101" in text


def test_a_paused_run_has_no_live_sled_and_no_timer(launch):
    app = launch("--paused")
    app.do("burn", 50)
    if app.do("timers") == "-1":
        pytest.skip("this kernel does not list timers")
    assert (app.do("sled"), app.do("timers")) == ("off", "0")
    app.ctl("snapshot")
    report = Report(app.profile)
    assert (report.functions, report.json["samples"]) == ([], 0)
    assert "No function ran while recording was on" in succeed([FLIP, "report", app.profile])
    app.ctl("on")
    assert (app.do("sled"), app.do("timers")) == ("timed", "1")
    app.do("burn", 60)
    report = app.end()
    assert calls(report, "burn") == (1, False)
    assert report.json["samples"] > 0


def test_a_filter_can_be_selected_for_the_part_that_was_switched_on(launch, tmp_path):
    app = launch("--paused")
    app.ctl("on")
    app.do("burn", 50)
    app.ctl("off")
    app.end()
    result = flip("select", app.profile, "--target", "5%", "-o", tmp_path / "filter", "--format", "json")
    assert "burn" in json.loads(result.stdout)["selected"]
    assert "only the part that was recorded" in result.stderr


def test_the_compiler_rt_engine_is_switched_too(launch, build):
    program = build("steered.c", flags=FLAGS, engine="compiler-rt")
    app = launch("--paused", "--engine", "compiler-rt", program=program)
    for count, word in [(1, "on"), (10, "off"), (100, "on")]:
        app.do("work", count)
        app.ctl(word)
    assert calls(app.end(), "leaf") == (10, False)


def test_a_patched_binary_is_switched_too(launch, build):
    program = build("steered.c", flags=[*FLAGS, f"-I{BUILD_DIR / 'include'}"], sleds=False)
    app = launch("--paused", "--patch-binary", program=program)
    for count, word in [(1, "on"), (10, "off"), (100, "on")]:
        app.do("work", count)
        app.ctl(word)
    assert "cannot be timed in this run" in refusal("ctl", app.pid, "pin", "other", "timed")
    assert calls(app.end(), "other") == (10, False)


def test_four_threads_keep_their_results_through_hundreds_of_switches(launch, program, tmp_path):
    app = launch(case="threads")
    for _ in range(150):
        app.ctl("off", "--no-children")
        app.ctl("on", "--no-children")
    report = app.end()
    assert "ready\n" + app.result.stdout == succeed([program, "threads"], cwd=tmp_path)
    count, is_exact = calls(report, "leaf")
    assert 0 < count < 2000 * facts(app.result)["rounds"][0]
    assert not is_exact


def test_the_program_keeps_its_descriptors_and_stays_single_threaded(launch):
    app = launch()
    for words in (["off"], ["on"], ["pin", "leaf", "timed"], ["snapshot"], ["status"]):
        app.ctl(*words)
    assert app.do("descriptor") == "3 1"
    links = [os.readlink(link) for link in app.channel().parent.iterdir()]
    assert all(link.startswith("/memfd:") for link in links)


def test_a_new_target_takes_effect(launch):
    app = launch("--target", "off")
    app.do("work", 1_000_000)
    assert app.do("sled") == "timed"
    assert app.ctl("target", "2,5%") == f"The target is 2.5% in process {app.pid}\n"
    app.do("work", 3_000_000)
    assert app.do("sled") == "counted"
    app.ctl("target", "off")
    assert app.do("sled") == "timed"
    app.ctl("target", "0")
    assert app.do("sled") == "counted"
    report = app.end()
    assert (calls(report, "leaf"), report.json["overhead"]["target"]) == ((4_000_000, True), 0)
    assert report.json["not_recorded"] is None


def test_a_pin_holds_against_the_controller_the_filter_and_the_switch(launch, tmp_path):
    app = launch("--filter", excluding(tmp_path, "other"))
    assert app.ctl("pin", "leaf", "timed") == f"leaf is pinned as timed in process {app.pid}\n"
    app.do("work", 1_000_000)
    app.ctl("pin", "other", "counted")
    app.ctl("snapshot")
    assert Report(app.profile)["leaf"]["timed_calls"] == 1_000_000
    app.ctl("off")
    app.ctl("on")
    assert (app.do("sled"), statuses(app.pid)[0]["pinned"]) == ("timed", 2)
    app.ctl("pin", "leaf", "auto")
    app.do("work", 2_000_000)
    assert app.do("sled") == "counted"
    assert calls(app.end(), "other") == (2_000_000, False)


def test_only_a_function_that_was_off_loses_its_exact_count(launch, tmp_path):
    app = launch()
    app.do("work", 1)
    app.ctl("filter", excluding(tmp_path, "leaf"))
    assert (app.do("sled"), statuses(app.pid)[0]["excluded"]) == ("off", 1)
    app.do("work", 10)
    app.ctl("filter", "none")
    app.do("work", 100)
    report = app.end()
    assert (calls(report, "leaf"), calls(report, "other")) == ((101, False), (111, True))


def test_a_filter_with_file_rules_and_a_rule_that_matches_nothing(launch, tmp_path):
    path = excluding(tmp_path, "nobody")
    path.write_text(
        path.read_text() + "SCOREP_FILE_NAMES_BEGIN\nEXCLUDE */steered.c\nSCOREP_FILE_NAMES_END\n"
    )
    app = launch()
    result = flip("ctl", app.pid, "filter", path)
    assert (result.returncode, app.do("sled")) == (0, "off")
    assert "'nobody' matches no function" in result.stderr


def test_plugins_follow_orders_from_before_they_were_opened(launch, build, tmp_path):
    plugin = build_plugin(build, "one")
    app = launch("--paused")
    app.ctl("filter", excluding(tmp_path, "one_leaf"))
    app.do("open", plugin)
    app.do("call", 1)
    app.ctl("on")
    app.do("call", 10)
    app.do("close")
    app.ctl("filter", "none")
    app.do("open", plugin)
    app.do("call", 100)
    report = app.end()
    assert (report["one_run"]["calls"], report["one_leaf"]["calls"]) == (2, 100)


def test_a_reset_drops_everything_before_it(launch):
    app = launch("--paused", "--target", "off")
    app.ctl("on")
    app.do("step", 80)
    app.do("touch", 1)
    app.do("work", 10)
    app.ctl("reset")
    app.do("work", 100)
    app.do("step", 1)
    report = app.end()
    assert (calls(report, "leaf"), report["leaf"]["timed_calls"]) == ((100, True), 100)
    assert "touch" not in [function["name"] for function in report.functions]
    assert report["a step"]["iterations"]["count"] == 1
    gaps = report.json["not_recorded"]
    assert gaps["off_s"] == 0
    assert gaps["before_reset_s"] > 0.08 > report.json["overhead"]["program_cpu_s"]
    assert report.json["total_s"] == pytest.approx(report.json["wall_s"] - gaps["before_reset_s"], abs=0.04)


def test_counters_follow_a_reset_and_the_switch(launch):
    skip_unless_counted(PAGE_FAULT_EVENT)
    app = launch("--metrics", FAULTS, "--target", "off")
    app.do("touch", 3000)
    app.ctl("reset")
    for word, pages in [("off", 2000), ("on", 500)]:
        app.ctl(word)
        app.do("burn", 30)
        app.do("touch", pages)
    app.end()
    assert 500 <= Counters(app.profile).run["total"][FAULTS] < 1000


def test_a_reset_drops_messages(build, profile):
    mpi = installed("mpich", build)
    result = mpi.profile(2, [mpi.build("steered.c", "-DWITH_MPI"), "messages"], profile)
    assert result.returncode == 0, result.stderr
    assert peers(summary(profile)) == {(0, 1): (2, 8), (1, 0): (2, 8)}


def test_a_child_inherits_the_switch_and_has_a_channel_of_its_own(launch):
    app = launch()
    app.ctl("off")
    child = int(app.do("fork"))
    wait_until(lambda: len(statuses(app.pid)) == 2, app.process)
    assert app.do("sled") == "off"
    ctl(child, "on")
    assert app.do("sled") == "timed"
    assert {s["pid"]: s["recording"] for s in statuses(app.profile)} == {app.pid: "off", child: "on"}
    assert [s["pid"] for s in statuses(app.pid, "--no-children")] == [app.pid]


@pytest.mark.parametrize("family", ["openmpi", "mpich"])
def test_all_ranks_by_launcher_or_by_profile(family, launch, build, program, tmp_path):
    bystander = launch("--paused")
    job = tmp_path / "job.flip"
    command = [*installed(family, build).launcher(2), FLIP, "run", "--paused", "-o", job, program, "trickle"]
    launcher = start(command, env=MPI_SETTINGS, cwd=tmp_path)
    try:
        assert [launcher.stdout.readline() for _ in range(2)] == ["ready\n"] * 2
        assert ctl(launcher.pid, "on") == "Switched on in 2 processes\n"
        assert ctl(job, "target", "7") == "The target is 7% in 2 processes\n"
        seen = [(s["rank"], s["recording"], s["target"]) for s in statuses(job)]
        assert seen == [(0, "on", 0.07), (1, "on", 0.07)]
        assert "in 2 processes" in succeed([FLIP, "top", job, "--count", 1, "-d", "20ms"])
    finally:
        (tmp_path / "end").touch()
        assert finish(launcher).returncode == 0
    assert [(s["recording"], s["target"]) for s in statuses(bystander.pid)] == [("off", 0.03)]


def test_garbled_and_stuck_clients_stall_nothing(launch):
    app = launch("--snapshot-interval", "5ms")
    dice = random.Random(1)
    with app.channel().open("r+b") as file, mmap.mmap(file.fileno(), 0) as page:
        with pytest.raises(PermissionError):
            file.truncate(0)
        fcntl.lockf(file, fcntl.LOCK_EX, 3)
        for _ in range(20):
            # Mostly small numbers, so that many slots seem to hold a request.
            words = (dice.choice([0, 1, 1, 2, dice.randrange(12), dice.getrandbits(32)]) for _ in page[::4])
            page[:] = b"".join(word.to_bytes(4, "little") for word in words)
            app.do("work", 1)
            app.ctl("status")
        page[:] = bytes(len(page))
        for words in (["on"], ["filter", "none"], ["reset"]):
            app.ctl(*words)
        app.do("work", 5)
        wait_until(lambda: Report(app.profile).calls().get("leaf") == 5, app.process)
        page[:] = b"\xff" * len(page)
        fcntl.lockf(file, fcntl.LOCK_EX)
        assert "clients already" in refusal("ctl", app.pid)
        assert app.end().json["complete"]


def test_looking_at_a_run_does_not_wait_for_its_trace(launch):
    running = launch("--trace", "--paused", "--snapshot-interval", "off")
    running.ctl("status")
    succeed([FLIP, "top", running.pid, "--count", "1", "-d", "10ms"])
    assert not list(running.profile.glob("*.trace"))
    running.ctl("snapshot")
    assert list(running.profile.glob("*.trace"))
    running.end()


def test_an_order_to_a_stopped_process_is_withdrawn(launch):
    app = launch()
    os.kill(app.pid, signal.SIGSTOP)
    os.waitpid(app.pid, os.WUNTRACED)
    assert "is stopped" in refusal("ctl", app.pid, "off")
    os.kill(app.pid, signal.SIGCONT)
    assert statuses(app.pid)[0]["recording"] == "on"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can run a command as another user")
def test_another_user_is_refused(launch):
    app = launch()
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        # The build directory may be closed to that user.
        for file in ("bin/flip", "lib/flip/flip-offline"):
            Path(directory, file).parent.mkdir(parents=True)
            shutil.copy(BUILD_DIR / file, Path(directory, file))
        command = [f"{directory}/bin/flip", "ctl", str(app.pid), "off"]
        result = subprocess.run(command, user=65534, group=65534, capture_output=True, text=True, cwd="/")
    assert (result.returncode, app.do("sled")) == (2, "timed")
    assert "belongs to another user" in result.stderr


def test_mistakes_are_named_and_change_nothing(launch, tmp_path):
    app = launch()
    for words, message in [
        (["of"], "'of' is not an action"),
        (["target"], "flip ctl PID target PERCENT"),
        (["off", "now"], "the form is `flip ctl PID off`"),
        (["target", "0.5"], "is ambiguous"),
        (["pin", "leaf", "fast"], "timed, counted, off, auto"),
        (["pin", "lea", "off"], "similar ones: leaf"),
        (["filter", tmp_path / "missing"], "missing"),
    ]:
        assert message in refusal("ctl", app.pid, *words)
    assert "is not a number above 0" in refusal("top", app.pid, "--count", "0")
    assert app.do("sled") == "timed"
    app.end()
    assert "there is no process" in refusal("ctl", app.pid, "on")
    assert "if the run has ended" in refusal("ctl", app.profile, "on")
    assert "is not being profiled" in refusal("top", os.getpid(), "--no-children")


def test_top_prints_views_into_a_pipe_until_the_program_ends(launch):
    app = launch("--target", "off", case="trickle")
    text = succeed([FLIP, "top", app.pid, "--count", 2, "-d", "200ms", "--sort", "calls", "-n", 3])
    assert "\x1b" not in text
    assert text.count("1 thread in 1 process, recording on") == 2
    rates = {
        name: float(rate.replace(",", ""))
        for rate, name in re.findall(r"([\d,.]+) +(?:\S+s +)?timed +(\w+)\n", text)
    }
    assert sorted(rates) == ["leaf", "other", "work"]
    assert rates["work"] < rates["leaf"] < 5100

    top = start([FLIP, "top", app.pid, "-d", "20ms"])
    assert "steered trickle" in top.stdout.readline()
    app.end()
    assert top.stdout.read().endswith("The program has ended\n")
    assert finish(top).returncode == 0


def test_top_gives_the_terminal_back(launch):
    app = launch(case="trickle")
    ours, theirs = pty.openpty()
    before = termios.tcgetattr(theirs)
    top = subprocess.Popen([FLIP, "top", str(app.pid)], stdin=theirs, stdout=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    seen = b""
    while b"q quits" not in seen:
        seen += os.read(ours, 4096)
    assert seen.startswith(b"\x1b[?1049h")
    assert b"leaf" in seen
    os.write(ours, b"cq")
    while b"\x1b[?1049l" not in seen:
        seen += os.read(ours, 4096)
    assert top.wait() == 0
    assert termios.tcgetattr(ours) == before
    os.close(ours)


def test_the_history_shows_the_controller_and_the_switch(launch):
    app = launch()
    app.do("work", 3_000_000)
    app.do("burn", 150)
    app.ctl("off")
    app.ctl("target", "9")
    app.do("burn", 200)
    report = app.end()
    (history,) = report.json["history"]
    intervals = history["intervals"]
    assert [i["begin_s"] for i in intervals] == [0, *(i["end_s"] for i in intervals[:-1])]
    assert intervals[-1]["end_s"] == pytest.approx(report.json["wall_s"], abs=0.05)
    assert sum(i["demotions"] for i in intervals) >= 2
    assert any(i["counted"] >= 1 and i["timed"] >= 1 and i["target"] == 0.03 for i in intervals)
    last = intervals[-1]
    assert (last["timed"], last["counted"], last["target"]) == (0, 0, 0.09)
    unrecorded_s = sum(i["end_s"] - i["begin_s"] - i["recording_s"] for i in intervals)
    assert unrecorded_s == pytest.approx(report.json["not_recorded"]["off_s"], abs=0.05)


def test_the_api_has_the_same_controls(program, profile):
    excluding(profile.parent, "other")
    result = run_profiled([program, "api"], profile)
    assert (facts(result)["result"], facts(result)["has_overhead"]) == ([0, 0, 0, -1, -1, -1, -1], [1])
    assert [line.split(":")[1] for line in flip_messages(result)] == [
        " flip_pin",
        " flip_pin",
        " flip_set_target",
        " flip_set_filter",
    ]
    report = Report(profile)
    assert (calls(report, "leaf"), report["leaf"]["timed_calls"]) == ((1110, True), 1100)
    assert calls(report, "other") == (110, False)
    assert facts(run([program, "api"])) == {"result": [-1] * 7, "has_overhead": [0]}


def test_the_switch_and_flip_stop_are_independent(program, profile):
    result = run_profiled([program, "api_switch"], profile, env={"FLIP_PAUSED": 1})
    assert facts(result)["recording"] == [0, 1, 0]
    assert calls(Report(profile), "leaf") == (1010, False)


@pytest.mark.parametrize("compiler", ["gfortran", "flang-22"])
def test_fortran(profile, compiler):
    need(compiler)
    sources = [BUILD_DIR / "include" / "flip" / "flip.f90", PROGRAMS / "steered.f90"]
    succeed([FLIP, "cc", compiler, "-O0", *sources, "-o", "app"], cwd=profile.parent)
    assert succeed([profile.parent / "app"]).split() == ["-1"] * 5 + ["F"]
    assert run_profiled([profile.parent / "app"], profile).stdout.split() == ["0"] * 4 + ["-1", "T"]
    report = Report(profile)
    assert (calls(report, "leaf_"), report["leaf_"]["timed_calls"]) == ((2, True), 1)
