"""What builds with the plain compiler builds through flip cc, or is refused with the reason."""

import os

import pytest
from harness import BUILD_DIR, CLANG, FLIP, Report, flip, run, run_profiled, succeed
from test_compilers import need, with_sleds

ON_PATH = {"PATH": f"{BUILD_DIR / 'bin'}:{os.environ['PATH']}"}
LIBRARY = "__attribute__((noinline)) int halve(int x) { return x / 2; }\n"
PROGRAM = "int halve(int);\nint main(int count, char** words) { return halve(count) + halve(!words); }\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "halve.c").write_text(LIBRARY)
    (tmp_path / "app.c").write_text(PROGRAM)
    monkeypatch.chdir(tmp_path)


def calls_of(program, profile):
    assert run_profiled([program], profile).returncode == 0
    return Report(profile).calls()


@pytest.mark.parametrize("options", [[], ["--engine", "compiler-rt"]])
def test_custom_events_of_xray(options, tmp_path, profile):
    (tmp_path / "app.c").write_text(
        "__attribute__((xray_always_instrument)) int main(void) {\n"
        '  __xray_customevent("one", 3);\n  __xray_typedevent(1, "two", 3);\n}\n'
    )
    succeed([FLIP, "cc", *options, CLANG, "-O2", "app.c", "-o", "app"])
    assert calls_of("./app", profile) == {"main": 1}


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ([CLANG, "-mharden-sls=all"], "-mharden-sls=indirect-jmp"),
        ([CLANG, "-mharden-sls=return", "-c"], "-mharden-sls=indirect-jmp"),
        (["gcc", "-fsplit-stack", "-fuse-ld=gold"], "-fuse-ld=bfd"),
    ],
)
def test_flags_that_sleds_cannot_live_with_are_refused(arguments, remedy):
    result = flip("cc", *arguments, "app.c", "halve.c")
    assert result.returncode == 2 and remedy in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        [CLANG, "-mharden-sls=all", "-mharden-sls=indirect-jmp"],
        ["gcc", "-mharden-sls=all"],
        ["gcc", "-fsplit-stack", "-fuse-ld=bfd"],
    ],
)
def test_their_remedies_work(arguments, profile):
    succeed([FLIP, "cc", *arguments, "-O2", "app.c", "halve.c", "-o", "app"])
    assert calls_of("./app", profile) == {"main": 1, "halve": 2}


@pytest.mark.parametrize("output", ["-o app", "-oapp", "--output=app", "-Wl,-o,app", "@words", ""])
def test_a_link_without_sleds_says_so(output, tmp_path):
    (tmp_path / "words").write_text("-o app\n")
    succeed(["gcc", "-c", "app.c", "halve.c"])
    result = flip("cc", "gcc", "app.o", "halve.o", *output.split())
    assert result.returncode == 0
    assert result.stderr.startswith(f"flip: warning: {'app' if output else 'a.out'} has no sleds")


@pytest.mark.parametrize("arguments", ["-Wl,--version", "-o /dev/null", "-fno-xray-instrument -o other"])
def test_a_link_that_cannot_have_sleds_is_silent(arguments):
    succeed(["gcc", "app.c", "halve.c"])
    result = flip("cc", CLANG, "app.c", "halve.c", *arguments.split())
    assert (result.returncode, result.stderr) == (0, "")


def test_a_failed_link_ends_as_the_compiler_did(tmp_path):
    assert flip("cc", "gcc", "app.c").returncode == run(["gcc", "app.c"]).returncode == 1
    (tmp_path / "gcc").write_text("#!/bin/sh\nkill -TERM $$\n")
    (tmp_path / "gcc").chmod(0o755)
    assert flip("cc", "./gcc", "app.c").returncode == -15


def test_a_function_whose_entry_sled_is_replaced_is_named(tmp_path, profile):
    (tmp_path / "halve.c").write_text("__attribute__((patchable_function_entry(5)))\n" + LIBRARY)
    assert "app: halve is only sampled" in flip("cc", CLANG, "app.c", "halve.c", "-o", "app").stderr
    assert calls_of("./app", profile) == {"main": 1}
    assert "halve is only sampled" in Report(profile).json["warnings"][0]["message"]


@pytest.mark.parametrize("compiler", ["gcc", "g++", "mpicc"])
def test_compiler_as_one_word(compiler, profile):
    need(compiler)
    succeed(["sh", "-c", f'"$(which flip-{compiler})" app.c halve.c -o app'], env=ON_PATH)
    assert sorted(calls_of("./app", profile).values()) == [1, 2]
    assert run([f"flip-{compiler}", "--version"], env=ON_PATH) == run([compiler, "--version"])


def test_a_link_of_the_users_names_any_compiler(tmp_path):
    (tmp_path / f"flip-{CLANG}").symlink_to(FLIP)
    succeed([f"./flip-{CLANG}", "app.c", "halve.c", "-o", "app"])
    assert with_sleds("app") == {"main", "halve"}
    (tmp_path / "flip-0.2").symlink_to(FLIP)
    assert run(["./flip-0.2", "--version"]) == flip("--version")


@pytest.mark.parametrize(
    "arguments",
    [
        [CLANG, "--target=aarch64-linux-gnu", "-mharden-sls=all", "-c"],
        ["gcc", "-m16", "-shared", "-nostdlib"],
    ],
)
def test_builds_for_other_processors_go_through(arguments):
    succeed([FLIP, "cc", *arguments, "halve.c"])


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_one_word_as_cmakes_compiler_with_lto(compiler, tmp_path, profile):
    need(compiler, {"gcc": "gcc-ar", "clang": "llvm-ar"}[compiler])
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(app C)\nset(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)\n"
        "add_library(halve STATIC halve.c)\nadd_executable(app app.c)\ntarget_link_libraries(app halve)\n"
    )
    succeed(["cmake", "-G", "Ninja", "-B", "build"], env={**ON_PATH, "CC": f"flip-{compiler}"})
    succeed(["cmake", "--build", "build"], env=ON_PATH)
    assert calls_of(tmp_path / "build/app", profile) == {"main": 1, "halve": 2}


@pytest.mark.parametrize("configured", ["gcc", "flip-gcc"])
def test_a_library_of_libtool_with_lto(configured, tmp_path, profile):
    need("autoreconf", "libtoolize")
    (tmp_path / "configure.ac").write_text(
        "AC_INIT([app], [1])\nAM_INIT_AUTOMAKE([foreign no-dependencies])\nAC_PROG_CC\n"
        "LT_INIT([disable-static])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n"
    )
    (tmp_path / "Makefile.am").write_text(
        "lib_LTLIBRARIES = libhalve.la\nlibhalve_la_SOURCES = halve.c\n"
        "bin_PROGRAMS = app\napp_SOURCES = app.c\napp_LDADD = libhalve.la\n"
    )
    succeed(["autoreconf", "--install"])
    succeed(["./configure", f"CC={configured}"], env=ON_PATH)
    result = run(["make", "CC=flip cc gcc", "CFLAGS=-O2 -flto"], env=ON_PATH)
    assert result.returncode == 0
    assert ("compiled with -fno-lto" in result.stderr) == (configured == "gcc")
    assert calls_of(tmp_path / "app", profile) == {"main": 1, "halve": 2}
