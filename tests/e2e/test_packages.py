"""All that can be packed from the finished build. scripts/check-packages also builds from scratch."""

import importlib.util
import os
import re
import shlex
import shutil
import sys
import sysconfig

import pytest
from harness import BUILD_DIR, CLANG, FLIP, PROGRAMS, REPOSITORY, Report, run, succeed

HAS_PYTHON = (BUILD_DIR / "python" / "flip" / f"_native{sysconfig.get_config_var('EXT_SUFFIX')}").exists()
MAIN_JOB = REPOSITORY / "tests" / "packages" / "main_job.sh"
PROJECT = REPOSITORY / "tests" / "packages" / "project"


def require(*programs):
    for program in programs:
        if shutil.which(program) is None:
            pytest.skip(f"{program} is not installed")


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved, to a path with a space."""
    folder = tmp_path_factory.mktemp("installed")
    succeed(["cmake", "--install", BUILD_DIR, "--prefix", folder / "first"])
    return (folder / "first").rename(folder / "my tools")


def main_job(prefix, folder, python=None, packages=""):
    environment = {"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}", "PYTHONPATH": packages}
    succeed([MAIN_JOB, *([python] if python else [])], env=environment, cwd=folder)


def test_moved_installation_runs_the_main_job(prefix, tmp_path):
    packages = next(prefix.glob("lib/python*/site-packages"), "")
    main_job(prefix, tmp_path, HAS_PYTHON and sys.executable, packages)
    flags = succeed([prefix / "bin" / "flip", "flags", "--link", "gcc"])
    assert str(prefix / "include") in flags and str(BUILD_DIR) not in flags


def test_installation_has_all_that_the_build_has(prefix):
    for folder in ["lib/flip", "lib/cmake", "lib/pkgconfig", "share/man"]:
        assert files_in(prefix / folder) == files_in(BUILD_DIR / folder)
    assert files_in(prefix / "include") == files_in(REPOSITORY / "include")
    assert {path.name for path in prefix.glob("lib/*.so*")} == {p.name for p in BUILD_DIR.glob("lib/*.so*")}


def test_no_installed_file_leads_back(prefix):
    for file in files_in(prefix):
        content = (prefix / file).read_bytes()
        if content.startswith(b"\x7fELF"):
            content = succeed(["readelf", "--dynamic", prefix / file]).encode()
        for folder in (BUILD_DIR, REPOSITORY, prefix.with_name("first")):
            assert f"{folder}/".encode() not in content, file
        assert (prefix / file).resolve().is_relative_to(prefix), file


def test_cc_and_run_load_only_glibc():
    needed = re.findall(r"Shared library: \[(.*)\]", succeed(["readelf", "--dynamic", FLIP]))
    assert [name for name in needed if not name.startswith(("ld-linux", "libm."))] == ["libc.so.6"]


def test_a_missing_half_is_named(tmp_path):
    (tmp_path / "bin").mkdir()
    result = run([shutil.copy(FLIP, tmp_path / "bin"), "report", "app.flip"])
    assert result.returncode == 2 and "flip-offline is missing" in result.stderr


def configure(folder, *options, generator="Ninja", source=PROJECT):
    succeed(["cmake", "-S", source, "-B", folder, "-G", generator, *options])


def calls_of(program, prefix):
    profile = program.with_suffix(".flip")
    succeed([prefix / "bin" / "flip", "run", "-o", profile, program])
    return Report(profile).calls()


C_CALLS = {"main": 1, "steps": 1, "step": 1000}


@pytest.mark.parametrize(
    ("generator", "options"),
    [
        (
            "Ninja",
            [f"-DCMAKE_C_COMPILER={CLANG}", f"-DCMAKE_CXX_COMPILER={CLANG.replace('clang', 'clang++')}"],
        ),
        ("Unix Makefiles", ["-DCMAKE_C_COMPILER=gcc", "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON"]),
    ],
    ids=["clang", "gcc_lto"],
)
def test_find_package(prefix, tmp_path, generator, options):
    require(*(["make"] if generator != "Ninja" else []))
    launcher = "-DCMAKE_C_COMPILER_LAUNCHER=env;ANY=1"
    configure(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", launcher, *options, generator=generator)
    succeed(["cmake", "--build", tmp_path])
    assert calls_of(tmp_path / "app", prefix) == C_CALLS
    assert "no sleds" in run([FLIP, "run", tmp_path / "plain"]).stderr
    succeed([tmp_path / "linked"], cwd=tmp_path)
    assert Report(tmp_path / "linked.flip").calls() == {"main": 1, "step": 1}


def test_find_package_with_fortran(prefix, tmp_path):
    require("gfortran")
    options = ["-DCMAKE_Fortran_COMPILER=gfortran", "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON"]
    configure(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", *options, source=PROJECT / "fortran")
    succeed(["cmake", "--build", tmp_path])
    calls = calls_of(tmp_path / "app", prefix)
    assert (calls["steps"], calls["step_"]) == (1, 1000)


@pytest.mark.parametrize(
    ("call", "message"),
    [("flip_instrument(absent)", "absent is not a target"), ("flip_instrument(flip::headers)", "no code")],
)
def test_flip_instrument_names_a_mistake(prefix, tmp_path, call, message):
    lines = ["cmake_minimum_required(VERSION 3.21)", "project(app NONE)", "find_package(flip REQUIRED)", call]
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    result = run(["cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-Dflip_ROOT={prefix}"])
    assert result.returncode != 0 and message in " ".join(result.stderr.split())


@pytest.mark.parametrize("package", ["flip", "flip-runtime"])
def test_pkg_config(prefix, tmp_path, package):
    environment = {"PKG_CONFIG_PATH": prefix / "lib" / "pkgconfig"}
    flags = shlex.split(succeed(["pkg-config", "--cflags", "--libs", package], env=environment))
    succeed(["gcc", PROJECT / "app.c", PROJECT / "step.c", *flags, "-o", tmp_path / "app"])
    succeed(["./app"], cwd=tmp_path)
    assert (tmp_path / "app.flip").exists() == (package == "flip-runtime")


def test_debian_package(tmp_path):
    require("dpkg-deb", "dpkg-shlibdeps", "file")
    fast = "CPACK_DEBIAN_COMPRESSION_TYPE=none"
    succeed(["cpack", "--config", BUILD_DIR / "CPackConfig.cmake", "-B", tmp_path, "-D", fast])
    (package,) = tmp_path.glob("flip-profiler_*.deb")
    depends = succeed(["dpkg-deb", "--field", package, "Depends"])
    assert all(name in depends for name in ["libc6 (>=", "libdw1", "libzydis"]) and "mpi" not in depends
    succeed(["dpkg-deb", "--extract", package, tmp_path / "root"])
    usr = tmp_path / "root" / "usr"
    for file in ["man/man1/flip.1.gz", "zsh/vendor-completions/_flip", "bash-completion/completions/flip"]:
        assert (usr / "share" / file).is_file()
    main_job(usr, tmp_path, HAS_PYTHON and sys.executable, usr / "lib" / "python3" / "dist-packages")


def test_wheel(tmp_path):
    if not HAS_PYTHON or not all(importlib.util.find_spec(name) for name in ["pip", "wheel", "pandas"]):
        pytest.skip("needs a build with pybind11, and python3-pip, python3-wheel and python3-pandas")
    offline = ["--no-index", "--no-deps", "--no-cache-dir", "--disable-pip-version-check"]
    setting = f"--config-settings=build-dir={BUILD_DIR}"
    succeed(
        [sys.executable, "-m", "pip", "wheel", *offline, "--no-build-isolation", setting, REPOSITORY],
        cwd=tmp_path,
    )
    succeed([sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", tmp_path / "venv"])
    python = tmp_path / "venv" / "bin" / "python"
    succeed([python, "-m", "pip", "install", *offline, *tmp_path.glob("flip_profiler-*.whl")])
    main_job(tmp_path / "venv", tmp_path, python)


def commands():
    return re.findall(r"^  ([a-z]+) ", succeed([FLIP, "--help"]).partition("Subcommands:")[2], re.M)


def test_man_page_has_every_option(prefix):
    require("groff")
    result = run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", prefix / "share/man/man1/flip.1"])
    assert (result.returncode, result.stderr) == (0, "")
    sections = dict(re.findall(r"^   flip ([a-z]+)\n((?:(?: {4}.*)?\n)+)", result.stdout, re.M))
    assert list(sections) == commands() and len(sections) > 10
    for command, text in sections.items():
        options = re.findall(r"^  (?:-\w,)?(--[a-z-]+)", succeed([FLIP, command, "--help"]), re.M)
        assert [option for option in options if option not in text] == ["--help"], command


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("re", ["report", "refine"]),
        ("report --cal", ["--callers", "--callees"]),
        ("report app.flip --format j", ["json"]),
        ("report --format = j", ["json"]),
        ("ctl 1 --format j", ["json"]),
        ("top 1 --sort c", ["calls"]),
        ("select --tool scorep", ["scorep", "scorep-compile"]),
        ("completion z", ["zsh"]),
        ("run -o [a,b] --ta", ["--target"]),
        ("run --target 3% -- compg", ["compgen"]),
        ("run ./app --ta", ["default"]),
        ("report ap", ["default"]),
    ],
)
def test_bash_completion(prefix, line, offered):
    script = """set -f; source "$1"; compopt() { [[ $2 != default ]] || echo default; }
        COMP_WORDS=(flip $3) COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _flip "$2" "${COMP_WORDS[-1]}"; printf '%s\\n' "${COMPREPLY[@]}" """
    completions = prefix / "share/bash-completion/completions/flip"
    assert succeed(["bash", "-c", script, "-", completions, prefix / "bin/flip", line]).split() == offered


def test_zsh_completion(prefix, tmp_path):
    require("zsh")
    (tmp_path / "some.flip").mkdir()
    lines = ["flip repo\t--format=js\t--tr\tso\t", "flip run --tar\t3% -- flip sel\t--tool uf\t"]
    environment = {"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}"}
    script = [PROGRAMS / "type_into.zsh", prefix / "share/zsh/site-functions"]
    assert succeed(["zsh", "-f", *script, *lines], env=environment, cwd=tmp_path).splitlines() == [
        "flip report --format=json --tree some.flip",
        "flip run --target 3% -- flip select --tool uftrace",
    ]
