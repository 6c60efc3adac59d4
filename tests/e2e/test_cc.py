"""flip cc and flip flags."""

import re
import shlex
import shutil
import subprocess

import pytest
from harness import CLANG, FLIP, LIBFLIP, Report, flip, run, succeed

SOURCE = """
__attribute__((noinline)) int first(int x) { return x * 3 + 1; }
__attribute__((noinline)) int second(int x) { return x * 5 + 1; }
int main(int argc, char **argv) { return first(argc) + second(argc) - 10; }
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "app.c").write_text(SOURCE)
    monkeypatch.chdir(tmp_path)


def cc(*arguments, options=()):
    result = flip("cc", *options, CLANG, "-Werror", *arguments)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def with_sleds(module):
    return set(re.findall(r"included  (\S+)", flip("check", "--list", module).stdout))


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


ALL = {"first", "second", "main"}


def test_program_gets_sleds_and_a_build_id_but_no_xray_runtime():
    cc("-O2", "app.c", "-o", "app")
    assert with_sleds("app") == ALL
    assert run(["./app"]).returncode == 0
    assert "Build ID" in succeed(["readelf", "-n", "app"])
    assert "__xray_patch" not in succeed(["nm", "app"])


@pytest.mark.parametrize(
    "flags",
    [
        "-fuse-ld=bfd -Wl,--gc-sections",
        "-fuse-ld=gold -Wl,--gc-sections,--icf=all",
        "-fuse-ld=lld -Wl,--gc-sections,--icf=all",
        "-fuse-ld=lld -flto",
        "-fuse-ld=lld -flto=thin",
        "-shared",
    ],
)
def test_separate_compile_and_link(flags):
    cc("-c", "-fPIC", "-ffunction-sections", "app.c", *[f for f in flags.split() if "lto" in f])
    cc("app.o", "-o", "app", *flags.split())
    assert with_sleds("app") == ALL


def test_steps_that_do_not_link_raise_no_warning(tmp_path):
    (tmp_path / "plain.s").write_text("nop\n")
    (tmp_path / "macros.S").write_text("#define NOTHING nop\nNOTHING\n")
    (tmp_path / "app.h").write_text("int first(int);\n")
    (tmp_path / "arguments").write_text('-c "app.c"\n')
    for arguments in ["-c plain.s", "-c macros.S", "-S app.c", "app.h -o app.pch", "@arguments", "-r app.o"]:
        cc(*arguments.split())
    assert "int first" in cc("-E", "app.c")
    assert cc("-MM", "app.c") == "app.o: app.c\n"


def test_questions_reach_the_compiler_unchanged():
    for question in ["-v", "--version", "-dumpmachine"]:
        assert flip("cc", CLANG, question) == run([CLANG, question])


def test_arguments_and_status_pass_through(tmp_path):
    (tmp_path / "[a,b]").write_text("VALUE\n")
    assert cc("-E", "-P", "-DVALUE=a  'b'", "-x", "c", "--", "[a,b]").strip() == "a 'b'"
    assert flip("cc", CLANG, "missing.c").returncode == 1


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("-fxray-instrument", ALL),
        ("-fxray-attr-list=never.txt", ALL - {"second"}),
        ("-fxray-instruction-threshold=1000", set()),
        ("-fno-xray-instrument", set()),
    ],
)
def test_own_xray_flags_count(tmp_path, flag, expected):
    (tmp_path / "never.txt").write_text("[never]\nfun:second\n")
    cc("-c", "app.c", flag)
    result = flip("cc", CLANG, "app.o", "-o", "app")
    assert with_sleds("app") == expected
    assert ("app has no sleds" in result.stderr) == (not expected)


def test_padding_that_would_replace_the_entry_sleds_is_refused():
    result = flip("cc", CLANG, "-fpatchable-function-entry=5", "app.c")
    assert result.returncode == 2 and "-fpatchable-function-entry; build without it" in result.stderr
    cc("-fpatchable-function-entry=5", "-fpatchable-function-entry=0", "app.c", "-o", "app")
    assert with_sleds("app") == ALL


def test_compiler_behind_ccache(tmp_path):
    need("ccache")
    succeed([FLIP, "cc", "ccache", CLANG, "app.c", "-o", "app"], env={"CCACHE_DIR": tmp_path / "cache"})
    assert with_sleds("app") == ALL


def test_clang_behind_a_wrapper_of_another_name(tmp_path):
    wrapper = tmp_path / "mpicc"
    wrapper.write_text(f'#!/bin/sh\nexec {CLANG} "$@"\n')
    wrapper.chmod(0o755)
    succeed([FLIP, "cc", wrapper, "app.c", "-o", "app"])
    assert with_sleds("app") == ALL


def test_as_cmake_launcher(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(app C)\nadd_executable(app app.c)\n"
    )
    launchers = [f"-DCMAKE_C_{step}_LAUNCHER={FLIP};cc" for step in ("COMPILER", "LINKER")]
    succeed(["cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_C_COMPILER={CLANG}", *launchers])
    succeed(["cmake", "--build", "build"])
    assert with_sleds("build/app") == ALL


def test_flags_do_what_cc_does():
    succeed([CLANG, "-Werror", *shlex.split(flip("flags", "--for", "compile").stdout), "-c", "app.c"])
    succeed([CLANG, "-Werror", *shlex.split(flip("flags").stdout), "app.o", "-o", "app"])
    assert with_sleds("app") == ALL


@pytest.mark.parametrize("options", [["--link"], ["--engine", "compiler-rt"]])
def test_linked_program_profiles_itself(tmp_path, options):
    cc("-Wl,--as-needed", "-x", "c", "app.c", "-o", "app", options=options)
    dynamic = succeed(["readelf", "-d", "app"])
    assert dynamic.index("libflip.so") < dynamic.index("libc.so")
    assert str(LIBFLIP.parent) in dynamic
    succeed(["./app"], env={"FLIP_ENGINE": "compiler-rt" if "--engine" in options else "auto"})
    assert Report(tmp_path / "app.flip").calls() == dict.fromkeys(ALL, 1)


def test_libraries_are_not_linked_with_the_runtime():
    cc("-shared", "-fPIC", "app.c", "-o", "app.so", options=["--link"])
    assert "libflip" not in succeed(["readelf", "-d", "app.so"])


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["cc", "false", "app.c"], "false does not run Clang, Flang, GCC or gfortran"),
        (["flags", "false"], "false does not run Clang"),
        (["cc", "--engine", "compiler-rt", "gcc", "app.c"], "gcc is not Clang"),
        (["cc", "no-such-clang", "app.c"], "not on PATH"),
        (["cc", "--engine", "turbo", CLANG, "app.c"], "compiler-rt"),
        (["cc", "--link", CLANG, "-static", "app.c"], "without -static"),
        (["cc"], "flip cc --help"),
        ([], "flip --help"),
    ],
)
def test_mistakes_get_one_line(arguments, named):
    if "gcc" in arguments:
        need("gcc")
    result = flip(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert re.fullmatch(r"flip: .*\n", result.stderr)
    assert named in result.stderr


def test_output_that_cannot_be_written_is_an_error():
    with open("/dev/full", "w") as full:
        result = subprocess.run([FLIP, "flags"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 2
    assert "standard output" in result.stderr
