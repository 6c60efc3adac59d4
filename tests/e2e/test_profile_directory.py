"""Whose profile lies where: beside the user's files, among other jobs, and on a disk that traces fill."""

import os
import re
import shutil
import signal
import time

import pytest
from harness import FLIP, REPOSITORY, Report, finish, flip, run, start, under_flip, wait_until
from test_survival import run_on_small_disk

MOVED = "flip: moved the earlier profile to {}\n"
ELSEWHERE = "flip: {} is in use, so this run's profile is {}\n"


@pytest.fixture
def app(build):
    return build("shares_disk.c", flags=["-O2", f"-I{REPOSITORY / 'include'}"])


@pytest.fixture
def jobs(app, tmp_path):
    """Starts jobs that call `leaf` so many times. Those that wait go on at the end of the test."""
    started = []

    def start_job(rounds, case="ends", output="app.flip", options=(), **env):
        command = [FLIP, "run", "-o", output, *options, app, case]
        started.append(start(command, env={"ROUNDS": rounds, **env}, cwd=tmp_path))
        return started[-1]

    yield start_job
    (tmp_path / "go").touch()
    for process in started:
        process.wait()


def leaves(profile):
    return Report(profile).calls()["leaf"]


def names(folder):
    return sorted(re.sub(r".*\.process", "process", path.name) for path in folder.iterdir())


@pytest.mark.parametrize("output", ["out", "out.flip"])
def test_only_own_files_are_moved_aside(jobs, tmp_path, output):
    folder = tmp_path / output
    assert finish(jobs(1, output=output, options=["--trace"])).returncode == 0
    (process,) = folder.glob("*.process")
    shutil.copy(process, folder / "copy.process")
    mine = ["checkpoint", "flip-notes", "solver.1.tmp", "solver.trace"]
    for name in mine:
        (folder / name).write_text(name)
    assert finish(jobs(2, output=output)).stderr == MOVED.format(tmp_path / "out.1.flip")
    assert names(folder) == sorted([*mine, "flip-modules", "flip-run", "process"])
    assert (leaves(tmp_path / "out.1.flip"), leaves(folder)) == (1, 2)
    assert any((tmp_path / "out.1.flip").glob("*.trace"))


def test_a_folder_of_the_users_stays_with_its_mode_and_its_link(jobs, tmp_path):
    (tmp_path / "scratch").mkdir(0o700)
    (tmp_path / "link").symlink_to("scratch")
    before = (tmp_path / "scratch").stat()
    for rounds in (1, 2):
        finish(jobs(rounds, output="link"))
    assert os.path.samestat((tmp_path / "link").stat(), before)
    assert (leaves(tmp_path / "scratch.1.flip"), leaves(tmp_path / "link")) == (1, 2)


def test_a_program_that_takes_the_folder_still_gets_a_profile(jobs, tmp_path):
    result = finish(jobs(3, "remakes_folder", output="out", FLIP_SNAPSHOT_INTERVAL="off"))
    assert result.stderr == ELSEWHERE.format(tmp_path / "out", tmp_path / "out.1.flip")
    assert names(tmp_path / "out") == ["result"]
    assert leaves(tmp_path / "out.1.flip") == 3


def test_a_running_job_keeps_its_profile_and_the_other_is_told(jobs, tmp_path):
    first = jobs(1, "waits", SLURM_JOB_ID=71)
    wait_until((tmp_path / "started").exists, first)
    second = finish(jobs(2, SLURM_JOB_ID=72))
    assert second.stderr == ELSEWHERE.format(tmp_path / "app.flip", tmp_path / "app.1.flip")
    (tmp_path / "go").touch()
    assert finish(first).stderr == ""
    assert (leaves(tmp_path / "app.flip"), leaves(tmp_path / "app.1.flip")) == (1, 2)

    def warning(job):
        return flip("report", "app.flip", env={"SLURM_JOB_ID": job}, cwd=tmp_path).stderr

    assert (warning(71), warning(99)) == ("", "")
    assert "its profile is app.1.flip" in warning(72)
    finish(jobs(3, SLURM_JOB_ID=73))
    assert "its profile is app.2.flip" in warning(71)


def test_a_child_that_outlives_its_parent_keeps_the_profile(jobs, tmp_path):
    jobs(1, "leaves_child").wait()
    deadline = time.monotonic() + 120
    while not any((tmp_path / "app.flip").glob("flip-running.*")):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    assert "is in use" in finish(jobs(2)).stderr


def test_a_killed_job_does_not_hold_on(jobs, tmp_path):
    first = jobs(1, "waits")
    wait_until((tmp_path / "started").exists, first)
    first.send_signal(signal.SIGKILL)
    finish(first)
    assert finish(jobs(2)).stderr == MOVED.format(tmp_path / "app.1.flip")
    assert not list(tmp_path.glob("*/flip-running.*"))


@pytest.mark.parametrize(
    ("age_s", "silence_s", "is_running"), [(100, 100, True), (3600, 3000, False), (200_000, 3000, True)]
)
def test_a_job_on_another_host_is_judged_by_its_last_sign(jobs, tmp_path, age_s, silence_s, is_running):
    finish(jobs(1))
    mark = tmp_path / "app.flip" / "flip-running.another-host.1.1"
    mark.touch()
    for path, seconds in ((tmp_path / "app.flip" / "flip-run", age_s), (mark, silence_s)):
        os.utime(path, (time.time() - seconds,) * 2)
    finish(jobs(2))
    assert leaves(tmp_path / "app.flip") == (1 if is_running else 2)


def test_a_script_is_told_once_if_its_profile_was_moved_between_two_programs(app, tmp_path):
    script = '"$0" ends; "$1" run -o app.flip "$0" ends 2>/dev/null; "$0" ends; "$0" ends'
    result = run(under_flip(["sh", "-c", script, app, FLIP], tmp_path / "app.flip"), cwd=tmp_path)
    assert result.stderr.count(ELSEWHERE.format(tmp_path / "app.flip", tmp_path / "app.1.flip")) == 1
    assert leaves(tmp_path / "app.1.flip") == 3


@pytest.mark.parametrize("output", ["app.flip", "app"])
def test_racing_jobs_of_several_ranks_get_one_profile_each(jobs, tmp_path, output):
    ranks = 4
    finish(jobs(100, output=output))
    racing = [
        jobs(job, output=output, OMPI_COMM_WORLD_RANK=rank, OMPI_COMM_WORLD_SIZE=ranks, PMIX_NAMESPACE=job)
        for rank in range(ranks)
        for job in range(1, 9)
    ]
    assert [finish(process).returncode for process in racing] == [0] * len(racing)
    assert sorted(map(leaves, tmp_path.iterdir())) == [*(ranks * job for job in range(1, 9)), 100]


def trace_on_small_disk(app, tmp_path, script):
    """Runs a script in which "$0" is the program. Returns its stderr, and a copy of the profile."""
    command = [FLIP, "run", "--trace", "--target", "off", "-o", "app.flip", "sh", "-ec", script, app]
    result = run_on_small_disk(tmp_path, '"$@" && cp -r app.flip ..', *command)
    assert result.returncode == 0, result.stderr
    assert Report(tmp_path / "app.flip").json["complete"]
    return result.stderr, tmp_path / "app.flip"


def test_traces_leave_room_for_profiles_and_for_the_programs_files(app, tmp_path):
    script = 'export ROUNDS=500000; "$0" ends; "$0" ends; "$0" saves_result'
    messages, profile = trace_on_small_disk(app, tmp_path, script)
    assert "is nearly full" in messages
    assert leaves(profile) == 1_500_000


def test_traces_that_grow_at_once_leave_room_for_profiles(app, tmp_path):
    _, profile = trace_on_small_disk(
        app, tmp_path, 'for _ in 1 2 3 4; do ROUNDS=300000 "$0" ends & done; wait'
    )
    assert leaves(profile) == 1_200_000


@pytest.mark.parametrize(
    "script",
    ['ROUNDS=6001 "$0" fills_disk', 'ROUNDS=6000 "$0" flushes; FLIP_TRACE=0 "$0" fills_disk'],
    ids=["own trace", "another's trace"],
)
def test_a_trace_gives_room_back_when_something_else_fills_the_disk(app, tmp_path, script):
    _, profile = trace_on_small_disk(app, tmp_path, script)
    assert leaves(profile) == 60010
    result = flip("export", profile, "--format", "perfetto")
    assert "ends early" in result.stderr
    assert result.stdout.count('"leaf"') > 10000
