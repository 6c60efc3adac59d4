"""flip check."""

import shutil

import pytest
from harness import flip, succeed


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def program(build):
    return build("filtered.cc", flags=["-O0"])


def test_lists_modules_and_runs_nothing(program, tmp_path):
    result = flip("check", "--target", "5", program)
    assert (result.returncode, result.stderr) == (0, "")
    with_sleds, without = result.stdout.split("Without sleds")
    assert f"{program}: 5 functions, debug information\n" in with_sleds
    assert "libc.so" in without
    assert "Overhead target: 5%" in without
    assert not list(tmp_path.iterdir())


def test_finds_libraries_as_the_loader_does(build, tmp_path):
    library = build("echo.c", flags=["-shared", "-fPIC", "-Wl,-soname,libecho.so"], name="libecho.so")
    (tmp_path / "empty.c").write_text("")
    (tmp_path / "my app").mkdir()
    shutil.copy(build(tmp_path / "empty.c", flags=[library, "-Wl,-rpath,$ORIGIN"], sleds=False), "my app")
    (tmp_path / "link").symlink_to("my app/empty")
    result = flip("check", "link")
    assert result.returncode == 2
    assert "needs libecho.so" in result.stderr
    shutil.copy(library, "my app")
    assert "my app/libecho.so: 1 function," in flip("check", "link").stdout


def test_says_what_a_stripped_program_lacks(program, tmp_path):
    succeed(["strip", program, "-o", "bare"])
    (tmp_path / "f").write_text("BEGIN_EXCLUDE_LIST\nplain_c\n")
    stdout = flip("check", "--list", "--filter", "f", "bare").stdout
    assert "no debug information" in stdout
    assert "included  bare+0x" in stdout
    assert "because it is stripped" in stdout


def test_shows_what_the_filter_does(program, tmp_path):
    (tmp_path / "f").write_text("SCOREP_REGION_NAMES_BEGIN\nEXCLUDE mesh::*\nEXCLUDE absent\n")
    result = flip("check", "--list", program, env={"FLIP_FILTER": "f"})
    assert result.returncode == 0
    assert "excludes 2 of 5 functions" in result.stdout
    assert "excluded  mesh::Grid::Grid()" in result.stdout
    assert "f:3: 'absent' matches no function" in result.stdout
    assert "f:2:" not in result.stdout


def test_fails_if_a_run_would_profile_nothing(build, program, tmp_path):
    (tmp_path / "all").write_text("SCOREP_REGION_NAMES_BEGIN EXCLUDE *")
    (tmp_path / "job").write_text("#!/bin/sh\n")
    (tmp_path / "cut").write_bytes(program.read_bytes()[:5000])
    for arguments, named in [
        ([build("echo.c", sleds=False)], "flip cc"),
        ([build("echo.c", flags=["-static"], linker=None)], "statically linked"),
        ([build("echo.c", flags=["-c"], name="echo.o")], "not a linked program"),
        (["--filter", "all", program], "leaves no function"),
        (["job"], "script"),
        (["all"], "not an ELF"),
        (["cut"], "truncated"),
        (["missing"], "No such file"),
    ]:
        result = flip("check", *arguments)
        assert result.returncode == 2, arguments
        assert named in result.stderr


@pytest.mark.parametrize("name", ["OVERHEAD_TARGET", "SNAPSHOT_INTERVAL", "ENGINE", "CLOCK", "STRESS"])
def test_names_a_bad_variable(program, name):
    result = flip("check", program, env={f"FLIP_{name}": "maybe"})
    assert result.returncode == 2
    assert result.stderr.startswith(f"flip: FLIP_{name}: 'maybe'")
