"""flip run: what it passes on, and what it refuses."""

import shutil
import sys

import pytest
from harness import FLIP, LIBFLIP, Report, flip, run


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def echo(build):
    return build("echo.c")


def variables(result):
    return dict(line.split("=", 1) for line in result.stdout.splitlines()[1:])


def assert_refused(result, named):
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("flip: ")
    assert result.stderr.count("\n") == 1
    assert named in result.stderr


@pytest.mark.parametrize("separator", [["--"], []])
def test_arguments_and_status_pass_through(echo, tmp_path, separator):
    arguments = ["--help", "-o", "", "[a,b]", "--", "report", "++", "%%", "a b", "--target=x"]
    result = flip("run", *separator, echo, *arguments)
    assert (result.returncode, result.stderr) == (len(arguments), "")
    assert result.stdout.splitlines()[0] == "".join(f"<{word}>" for word in arguments)
    assert Report(tmp_path / "echo.flip").calls() == {"main": 1}


def test_flags_beat_variables_and_paths_become_absolute(echo, tmp_path):
    (tmp_path / "f").write_text("")
    settings = {"FLIP_OVERHEAD_TARGET": "bad", "FLIP_OUTPUT": "other", "FLIP_FILTER": "f", "FLIP_RUN": "old"}
    flags = ["-o", "out", "--target", "2,5%", "--snapshot-interval", "2s", "--engine", "auto"]
    seen = variables(flip("run", *flags, echo, env={**settings, "LD_PRELOAD": "libm.so.6"}))
    assert seen["FLIP_OUTPUT"] == str(tmp_path / "out")
    assert seen["FLIP_FILTER"] == str(tmp_path / "f")
    assert (seen["FLIP_SNAPSHOT_INTERVAL"], seen["FLIP_ENGINE"]) == ("2s", "auto")
    assert seen["FLIP_RUN"] != "old"
    assert seen["LD_PRELOAD"] == f"{LIBFLIP}:libm.so.6"
    assert Report(tmp_path / "out").json["overhead"]["target"] == 0.025


@pytest.mark.parametrize(
    ("variable", "given", "is_path"),
    [
        ("FLIP_TOOL", "./tool.so:a/../b", True),
        ("FLIP_TOOL", "tool.so", True),
        ("FLIP_TOOL", "energy", False),
        ("FLIP_TOOL", "libelsewhere.so", False),
        ("FLIP_PATCH_CACHE", "plans", True),
        ("FLIP_PATCH_CACHE", "off", False),
    ],
)
def test_tool_and_cache_are_found_after_a_change_of_directory(tmp_path, variable, given, is_path):
    for name in ("tool.so", "energy"):
        (tmp_path / name).write_text("")
    result = flip("run", "--allow-no-sleds", "printenv", variable, env={variable: given})
    assert result.stdout == (f"{tmp_path}/{given}\n" if is_path else f"{given}\n")


def test_program_is_found_on_path_even_if_named_like_a_command(echo, tmp_path):
    (tmp_path / "bin").mkdir()
    shutil.copy(echo, tmp_path / "bin" / "report")
    assert flip("run", "report", env={"PATH": tmp_path / "bin"}).returncode == 0
    assert Report(tmp_path / "report.flip").calls() == {"main": 1}


def test_sleds_may_all_be_in_a_start_up_library(build, tmp_path):
    library = build("echo.c", flags=["-shared", "-fPIC"], name="libecho.so")
    (tmp_path / "empty.c").write_text("")
    program = build(tmp_path / "empty.c", flags=[library], sleds=False)
    assert flip("run", program).returncode == 0
    assert Report(tmp_path / "empty.flip").calls() == {"main": 1}


def test_shared_library_is_refused(build):
    library = build("echo.c", flags=["-shared", "-fPIC"], name="libecho.so")
    assert_refused(flip("run", library), "is a shared library")


def test_launcher_passes_the_name_on(echo, tmp_path):
    result = flip("run", "env", "A=1", "nice", echo)
    assert (result.returncode, result.stderr) == (0, "")
    assert Report(tmp_path / "echo.flip").calls() == {"main": 1}


def test_script_runs_with_a_notice(echo, tmp_path):
    script = tmp_path / "job.sh"
    script.write_text(f"#!/bin/sh\n{echo}\n{echo}\n")
    script.chmod(0o755)
    assert "has no sleds itself" in flip("run", script).stderr
    assert Report(tmp_path / "job.sh.flip").calls() == {"main": 2}


def test_python_runs_with_a_notice():
    result = flip("run", sys.executable, "-c", "print(6 * 7)")
    assert (result.returncode, result.stdout) == (0, "42\n")
    assert "has no sleds itself" in result.stderr


def test_program_without_sleds_runs_only_on_request(build):
    program = build("echo.c", sleds=False)
    assert_refused(flip("run", program), "--allow-no-sleds")
    assert_refused(flip("run", "env", program), "flip cc")
    assert flip("run", "--allow-no-sleds", program, "a").returncode == 1


@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
def test_static_program_is_refused(build, flag):
    program = build("echo.c", flags=[flag], linker=None)
    assert_refused(flip("run", program), "statically linked")
    assert_refused(flip("run", "env", program), "statically linked")


def test_setuid_program_is_refused(echo, tmp_path):
    shutil.copy(echo, "copy")
    (tmp_path / "copy").chmod(0o4700)
    assert_refused(flip("run", "./copy"), "setuid")


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--target", "0.05"], "--target: '0.05' is ambiguous"),
        (["--target", ""], "--target"),
        (["--snapshot-interval", "often"], "--snapshot-interval"),
        (["--engine", "turbo"], "--engine"),
        (["--filter", "missing"], "cannot read missing: No such file or directory; give --filter"),
        (["--filter", "bad"], "bad:2: "),
        (["-o", ""], "--output"),
        (["--speed"], "--speed"),
    ],
)
def test_bad_option_stops_the_run(echo, tmp_path, flags, named):
    (tmp_path / "bad").write_text("SCOREP_REGION_NAMES_BEGIN\nmain\n")
    assert_refused(flip("run", *flags, "--", echo), named)
    assert not (tmp_path / "echo.flip").exists()


def test_program_that_cannot_be_run(echo, tmp_path):
    shutil.copy(echo, "here")
    (tmp_path / "data").write_text("")
    assert_refused(flip("run", "here"), "write ./here")
    assert_refused(flip("run", "./missing"), "No such file")
    assert_refused(flip("run", "./data"), "not an executable")
    assert_refused(flip("run", "--"), "PROGRAM")


def install(prefix):
    for file, directory in [(FLIP, "bin"), (LIBFLIP, "lib")]:
        (prefix / directory).mkdir(parents=True)
        shutil.copy(file, prefix / directory)
    return prefix / "bin" / "flip"


def test_installation_under_a_path_with_a_space(echo, tmp_path):
    result = run([install(tmp_path / "my tools"), "run", echo])
    assert (result.returncode, result.stderr) == (0, "")
    assert Report(tmp_path / "echo.flip").calls() == {"main": 1}


def test_installation_that_the_loader_cannot_use(echo, tmp_path):
    program = install(tmp_path / "a:b")
    assert_refused(run([program, "run", echo]), "colons")
    (tmp_path / "a:b" / "lib" / "libflip.so").unlink()
    assert_refused(run([program, "run", echo]), "libflip.so is missing")


@pytest.mark.parametrize("way", ["exec", "fork", "spawn"])
@pytest.mark.parametrize("setting", ["FLIP_OVERHEAD_TARGET=fast", "FLIP_OUTPUT=/dev/null/out.flip"])
@pytest.mark.parametrize("under_flip_run", [True, False], ids=["flip run", "preload"])
def test_later_program_that_cannot_be_profiled_still_runs(build, echo, way, setting, under_flip_run):
    command = [build("starter.c"), way, setting, echo, "a", "b", "c"]
    result = flip("run", *command) if under_flip_run else run(command, env={"LD_PRELOAD": LIBFLIP})
    assert (result.returncode, result.stdout.splitlines()[0]) == (3, "<a><b><c>")
    (message,) = result.stderr.splitlines()
    assert setting.partition("=")[0] in message
    assert "echo goes on" in message


def test_only_the_first_process_is_stopped_for_a_bad_setting(build, echo):
    starter = build("starter.c", sleds=False)
    assert_refused(flip("run", starter, "exec", "FLIP_CLOCK=sundial", echo, "a"), "FLIP_CLOCK")
    assert flip("run", starter, "fork", "FLIP_CLOCK=sundial", echo, "a").returncode == 1


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("exit 0", "code with sleds"),
        ("sh -c 'exit 0'; sh -c 'exit 0'; exit 0", "code with sleds"),
        ('unset LD_PRELOAD; "$0"; exit 0', "keep LD_PRELOAD"),
        ('exec env -i "$0"', "without libflip.so in LD_PRELOAD"),
        ('exec env -u LD_PRELOAD "$0"', "without libflip.so in LD_PRELOAD"),
    ],
)
@pytest.mark.parametrize("has_earlier_profile", [False, True])
def test_run_that_writes_no_profile_says_why_once(echo, tmp_path, script, reason, has_earlier_profile):
    if has_earlier_profile:
        flip("run", "-o", "out.flip", echo)
    result = flip("run", "-o", "out.flip", "--allow-no-sleds", "sh", "-c", script, echo)
    assert result.returncode == 0
    (message,) = result.stderr.splitlines()
    assert message.startswith(f"flip: {tmp_path}/out.flip is not written: ")
    assert reason in message


def test_run_whose_child_wrote_the_profile_says_nothing(echo):
    result = flip("run", "--allow-no-sleds", "sh", "-c", '"$0"; exec env -i true', echo)
    assert (result.returncode, result.stderr) == (0, "")


def test_static_program_that_is_let_through_gets_a_notice(build):
    result = flip("run", "--allow-no-sleds", build("echo.c", flags=["-static"], linker=None))
    assert result.returncode == 0
    assert "statically linked" in result.stderr
