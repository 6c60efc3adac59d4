"""flip cc --profile."""

import shutil

import pytest
from harness import CLANG, PROGRAMS, flip, run_profiled
from test_compilers import FLANG, cc, in_empty_directory, profile_of, with_sleds  # noqa: F401

SOURCE = PROGRAMS / "tiny_hot.c"


@pytest.fixture
def first_profile(tmp_path):
    cc(CLANG, "-O2", SOURCE, "-o", "app")
    profile_of(tmp_path / "first.flip")
    return tmp_path / "first.flip"


@pytest.mark.parametrize(
    ("compiler", "source", "level"),
    [(CLANG, "c", "-O2"), ("gcc", "c", "-O2"), ("gfortran", "f90", "-O0"), (FLANG, "f90", "-O0")],
)
def test_only_the_hottest_function_loses_its_sleds(tmp_path, compiler, source, level):
    arguments = [level, SOURCE.with_suffix(f".{source}"), "-o", "app"]
    profile = tmp_path / "a 100% %s.flip"
    cc(compiler, *arguments)
    assert profile_of(profile).calls()["tiny"] == 20_000_000
    before = with_sleds("app")

    cc(compiler, *arguments, options=["--profile", profile.name])
    assert before - with_sleds("app") == {"tiny"}
    calls = profile_of(tmp_path / "second.flip").calls()
    assert calls["round_of_calls"] == 20
    assert "tiny" not in calls


def test_the_list_can_be_edited(first_profile):
    options = ["--profile", first_profile]
    cc(CLANG, "-O2", SOURCE, "-o", "app", options=options)
    listed = first_profile / "without-sleds.txt"
    listed.write_bytes(b"\xef\xbb\xbf\tmain  # Mine.\r\n\r\n")
    cc(CLANG, "-O2", SOURCE, "-o", "app", options=options)
    assert with_sleds("app") == {"tiny", "round_of_calls"}

    listed.write_text("main\nsolve(int)\n")
    result = flip("cc", *options, CLANG, SOURCE)
    assert result.returncode == 2
    assert f"{listed}:2: " in result.stderr


@pytest.mark.skipif(not shutil.which("ccache"), reason="ccache is not installed")
def test_a_compiler_cache_notices_an_edited_list(first_profile, tmp_path, monkeypatch):
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "cache"))
    for symbol in ("tiny", "main"):
        (first_profile / "without-sleds.txt").write_text(symbol)
        cc("ccache", CLANG, "-O2", "-c", SOURCE, "-o", "app.o", options=["--profile", first_profile])
        cc(CLANG, "app.o", "-o", "app")
        assert with_sleds("app") == {"tiny", "round_of_calls", "main"} - {symbol}


def test_what_is_no_profile_is_refused(first_profile):
    (process,) = first_profile.glob("*.process")
    messages = {"missing.flip": "does not exist", process: "whole directory", SOURCE: "whole directory"}
    for path, message in messages.items():
        result = flip("cc", "--profile", path, CLANG, SOURCE)
        assert result.returncode == 2
        assert message in result.stderr


def test_a_profile_without_counts_is_refused(build, profile):
    assert run_profiled([build("simple.c")], profile, env={"FLIP_PAUSED": 1}).returncode == 0
    result = flip("cc", "--profile", profile, CLANG, SOURCE)
    assert result.returncode == 2 and "has counted no call" in result.stderr
    assert not (profile / "without-sleds.txt").exists()
