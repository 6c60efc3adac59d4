"""A profile's copies of the binaries, by which a rebuild loses no file, line or call."""

import json
import os
import shutil
import signal
import stat
import tempfile
from pathlib import Path

import pytest
from checks import flip_messages
from harness import FLIP, PROGRAMS, Report, finish, flip, run, run_profiled, start, succeed, wait_until
from harness import under_flip as profiled
from test_survival import run_on_small_disk

APP = str(PROGRAMS / "rebuilt_app.c")
PART = str(PROGRAMS / "rebuilt_part.c")
PADDING = 5_000_000  # More than is copied in one step.


def build_library(build, version, function="part", padding=PADDING, **options):
    flags = ["-O2", "-shared", "-fPIC", f"-DBUILD={version}", f"-DNAME={function}", f"-DPADDING={padding}"]
    name = f"lib{function}.so"
    return build(PART, flags=[*flags, f"-Wl,-soname,{name},--build-id"], name=name, **options)


def build_both(build, version):
    library = build_library(build, version)
    return build(APP, flags=["-O1", f"-DBUILD={version}", library, "-Wl,-rpath,$ORIGIN"], name="app"), library


@pytest.fixture
def binaries(build, tmp_path):
    return [tmp_path / shutil.copy(file, tmp_path) for file in build_both(build, 1)]


@pytest.fixture
def app(binaries):
    return binaries[0]


def copies(profile):
    return sorted((profile / "flip-modules").iterdir())


def contents(files):
    return sorted(file.read_bytes() for file in files)


def what_binaries_add(profile):
    """The output of each command that reads them."""
    commands = [
        ["report", profile, "--lines", "--format", "json"],
        ["graph", profile, "--format", "metacg"],
        ["select", profile, "--strategy", "statements"],
        ["export", profile, "--format", "callgrind"],
    ]
    results = [flip(*command) for command in commands]
    assert [result.returncode for result in results] == [0] * len(commands), results
    return results


def files_of(profile, *functions):
    report = Report(profile)
    return [report[function]["file"] for function in functions]


CHANGES = {
    "deleted": lambda old, new: old.unlink(),
    "linked anew": lambda old, new: (old.unlink(), shutil.copy(new, old)),
    "overwritten in place": lambda old, new: old.write_bytes(new.read_bytes()),
    "cut short": lambda old, new: old.write_bytes(b""),
    "stripped": lambda old, new: succeed(["strip", old]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_every_command_says_the_same_after_a_rebuild(build, binaries, app, profile, change):
    assert run_profiled([app], profile).stderr == ""
    before = what_binaries_add(profile)
    assert {APP, PART} <= {row["file"] for row in json.loads(before[0].stdout)["lines"]}
    assert "never_called" in before[1].stdout
    for old, new in zip(binaries, build_both(build, 2), strict=True):
        CHANGES[change](old, new)
    assert what_binaries_add(profile) == before


def test_only_the_users_binaries_are_copied_and_they_stay_as_they_were(binaries, app, profile):
    app.chmod(0o700)
    before = [(file.stat().st_nlink, file.stat().st_ctime_ns) for file in binaries]
    run_profiled([app], profile)
    assert contents(copies(profile)) == contents(binaries)
    assert [(file.stat().st_nlink, file.stat().st_ctime_ns) for file in binaries] == before
    assert stat.S_IMODE(min(copies(profile), key=lambda copy: copy.stat().st_size).stat().st_mode) == 0o600
    assert "will not write" in flip("report", profile, "-o", copies(profile)[0]).stderr


def test_a_copy_is_private_if_the_folder_of_its_original_is(binaries, tmp_path):
    modes = []
    # pytest's directories are closed to other users.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        for file in binaries:
            Path(shutil.copy(file, folder)).chmod(0o755)
        for mode in (0o755, 0o750):
            Path(folder).chmod(mode)
            profile = tmp_path / f"{mode}.flip"
            succeed(["sh", "-c", 'umask 022; exec "$@"', "sh", *profiled([Path(folder, "app")], profile)])
            modes.append({stat.S_IMODE(copy.stat().st_mode) for copy in copies(profile)})
    assert modes == [{0o644}, {0o600}]


def test_whoever_may_write_in_the_profile_may_move_the_copies_aside(app, profile):
    profile.mkdir()
    profile.chmod(0o777)
    if os.geteuid() == 0:
        os.chown(profile, 4242, 4243)
    succeed(["sh", "-c", 'umask 022; exec "$@"', "sh", *profiled([app], profile)])
    outer, inner = profile.stat(), (profile / "flip-modules").stat()
    assert (inner.st_mode, inner.st_uid, inner.st_gid) == (outer.st_mode, outer.st_uid, outer.st_gid)


def test_a_profile_can_be_moved_or_read_by_one_file(binaries, app, profile, tmp_path):
    run_profiled([app], profile)
    moved = shutil.copytree(profile, tmp_path / "elsewhere" / "moved")
    shutil.rmtree(profile)
    for file in binaries:
        file.unlink()
    for path in (moved, *moved.glob("*.process")):
        assert files_of(path, "work", "part") == [APP, PART]


@pytest.mark.parametrize("ending", [None, signal.SIGKILL])
def test_a_rebuild_during_the_run_loses_nothing(build, binaries, app, profile, ending):
    process = start(profiled([app, "wait"], profile), env={"FLIP_SNAPSHOT_INTERVAL": "10ms"}, cwd=app.parent)
    try:
        wait_until(lambda: any(profile.glob("*.process")) and "part" in Report(profile).calls(), process)
        for old, new in zip(binaries, build_both(build, 2), strict=True):
            CHANGES["linked anew"](old, new)
        if ending:
            wait_until(lambda: [copy.suffix for copy in copies(profile)] == ["", ""], process)
            process.send_signal(ending)
    finally:
        (app.parent / "go").touch()
        finish(process)
    assert files_of(profile, "work", "part") == [APP, PART]


def test_a_crash_and_a_plugin_that_is_deleted_at_once_lose_nothing(build, app, profile):
    plugin = shutil.copy(build_library(build, 1, "plugged"), app.parent)
    assert run_profiled([app, plugin, "abort"], profile).returncode == -signal.SIGABRT
    app.unlink()
    assert files_of(profile, "work", "plugged") == [APP, PART]


def test_a_library_without_sleds_keeps_its_separate_debug_file(build, binaries, app, profile):
    library = shutil.copy(build_library(build, 1, sleds=False), binaries[1])
    debug = app.parent / "part.symbols"
    succeed(["objcopy", "--only-keep-debug", library, debug])
    succeed(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", library])
    run_profiled([app], profile)
    assert contents(copies(profile)) == contents([app, debug])
    library.unlink()
    debug.unlink()
    assert files_of(profile, "part") == [PART]


def test_a_copy_of_another_build_is_not_read(build, app, profile):
    run_profiled([app], profile)
    other = build_both(build, 2)[0]
    for file in (app, *copies(profile)):
        shutil.copyfile(other, file)
    report = Report(profile)
    assert report["work"]["file"] is None
    assert f"{app} has changed since the run" in " ".join(report.json["notes"])
    assert "is another build" in flip("graph", profile).stderr


def test_processes_and_runs_of_one_build_share_one_copy(binaries, app, tmp_path):
    for name in ("app.flip", "app.flip", "other.flip"):
        many = f"for i in 1 2 3 4; do {app} & done; wait"
        succeed([FLIP, "run", "-o", name, "--allow-no-sleds", "sh", "-c", many], cwd=tmp_path)
    shared = {tuple(copy.stat().st_ino for copy in copies(profile)) for profile in tmp_path.glob("*.flip")}
    assert len(shared) == 1 and [copy.stat().st_nlink for copy in copies(tmp_path / "app.flip")] == [3, 3]
    assert contents(copies(tmp_path / "app.flip")) == contents(binaries)


def test_copies_stay_within_their_limit_and_the_run_says_so_once(binaries, app, profile):
    limit = binaries[1].stat().st_size + 1  # Either would fit alone.
    result = flip(
        "run", "-o", profile, "--copy-limit", limit, "--allow-no-sleds", "sh", "-c", f"{app}; {app}"
    )
    (message,) = flip_messages(result)
    assert f"no copy of {binaries[1]}" in message and "--copy-limit" in message
    assert contents(copies(profile)) == [b"", app.read_bytes()]


def test_copies_can_be_switched_off(app, profile):
    assert flip("run", "-o", profile, "--copy-limit", "0", app).stderr == ""
    assert not (profile / "flip-modules").exists()
    assert "is not a size" in flip("run", "-o", profile, "--copy-limit", "all", app).stderr


def test_a_limit_on_file_size_does_not_kill_the_program(app, profile):
    result = run(["prlimit", f"--fsize={PADDING // 2}", *profiled([app], profile)])
    assert result.returncode == 0 and "ulimit -f" in result.stderr
    assert Report(profile).json["complete"]


def test_a_small_disk_is_left_to_the_program(binaries, app, profile):
    script = '"$@" && cat test.flip/flip-modules/* | wc -c'
    result = run_on_small_disk(profile.parent, script, *profiled([app], profile.name))
    assert (result.returncode, int(result.stdout)) == (0, app.stat().st_size)
    assert f"no copy of {binaries[1]} (the copies would take over a twentieth of the free" in result.stderr


def test_a_small_disk_is_not_filled_by_many_small_copies(build, app, profile):
    plugin = shutil.copy(build_library(build, 1, "plugged", padding=1), app.parent)
    for file in (app, plugin):
        os.truncate(file, 45_000)  # Either is just under a twentieth.
    script = '"$@"; cat test.flip/flip-modules/* | wc -c'
    result = run_on_small_disk(profile.parent, script, *profiled([app, plugin], profile.name))
    assert int(result.stdout) == 45_000


def test_copies_give_their_room_to_the_profile(app, profile):
    script = f"""
        "$@" &
        until [ $(ls test.flip/flip-modules 2>&- | wc -l) = 2 ]; do sleep 0.01; done
        touch ready; cat /dev/zero 2>&- >filler; mv ready go
        wait $! && {FLIP} report test.flip --format json"""
    command = [FLIP, "run", "-o", profile.name, "--snapshot-interval", "off", app, "wait"]
    result = run_on_small_disk(profile.parent, script, *command)
    assert "has given up its copies" in result.stderr
    assert json.loads(result.stdout)["complete"]
