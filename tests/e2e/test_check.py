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


def test_stripping_is_not_blamed_if_every_rule_matches(build, tmp_path):
    succeed(["strip", build("filtered.cc", flags=["-O0", "-Wl,--export-dynamic-symbol=main"]), "-o", "bare"])
    (tmp_path / "f").write_text("SCOREP_REGION_NAMES_BEGIN EXCLUDE * INCLUDE main SCOREP_REGION_NAMES_END")
    stdout = flip("check", "--filter", "f", "bare").stdout
    assert "excludes 4 of 5 functions" in stdout
    assert "because it is stripped" not in stdout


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


@pytest.mark.parametrize(
    ("name", "value", "fault"),
    [
        ("TOOL", "nope", "'nope' is not cyg, energy or"),
        ("TOOL", "./libnope.so:arguments", "'./libnope.so' is not"),
        ("ENGINE", "compiler-rt", "not linked into"),
        ("OUTPUT", "missing/x.flip", "No such file"),
        ("OUTPUT", "full/file/x.flip", "Not a directory"),
        ("OUTPUT", "full/file", "in the way"),
        ("OUTPUT", "full", "in the way"),
    ],
)
def test_refuses_a_setting_that_stops_a_run(program, tmp_path, name, value, fault):
    (tmp_path / "full").mkdir()
    (tmp_path / "full/file").touch()
    env = {f"FLIP_{name}": value}
    result = flip("check", program, env=env)
    assert result.returncode == flip("run", "--", program, env=env).returncode == 2
    assert result.stderr.startswith(f"flip: FLIP_{name}: ")
    assert fault in result.stderr


def test_accepts_usable_settings_and_creates_nothing(build, program, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "a:b.so").touch()
    assert flip("run", "-o", "old.flip", "--", program).returncode == 0
    before = sorted(tmp_path.rglob("*"))
    for tool, output in [
        ("Energy", "new.flip/"),
        ("cyg:libhooks.so", "empty"),
        ("./a:b.so:arguments", "old.flip"),
        ("libsearched.so", "empty/new.flip"),
    ]:
        result = flip("check", program, env={"FLIP_TOOL": tool, "FLIP_OUTPUT": output})
        assert (result.returncode, result.stderr) == (0, "")
    assert sorted(tmp_path.rglob("*")) == before
    linked = build("echo.c", engine="compiler-rt")
    assert flip("check", linked, env={"FLIP_ENGINE": "compiler-rt"}).returncode == 0
