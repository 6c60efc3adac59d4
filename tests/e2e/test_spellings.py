"""What one command calls a function, every other takes."""

import csv
import json
import subprocess

import pytest
from harness import FLIP, Report, finish, flip, run_profiled, start, succeed, under_flip, wait_until

MESH = {"Refine", "Smooth", "Unrolled", "Huge", "Deep", "Scale"}


@pytest.fixture
def command(build):
    flags = ["-O0", "-DPLUGIN", "-fPIC", "-shared", "-w"]
    return [build("modern.cc", flags=["-O0"]), build("modern.cc", flags=flags, name="modern.so")]


def called(profile):
    return {f["name"] for f in Report(profile).functions if f["calls"] and f["module"] == "modern.so"}


def output(*words):
    """Fails unless it is UTF-8."""
    return subprocess.check_output([FLIP, *words]).decode()


def run_with_filter(command, profile, text):
    (profile.parent / "f").write_text(text)
    assert run_profiled(command, profile, env={"FLIP_FILTER": profile.parent / "f"}).returncode == 0
    return called(profile)


def test_filter_sees_every_symbol_of_a_plug_in_on_a_small_stack_and_in_any_locale(command, profile):
    files = "SCOREP_FILE_NAMES_BEGIN INCLUDE *.cc SCOREP_FILE_NAMES_END\n"
    rules = "SCOREP_REGION_NAMES_BEGIN EXCLUDE gr??e " + " ".join(f"mesh::{name}" for name in MESH)
    assert run_with_filter(command, profile, files + rules) == {"Entry", "größe"}


def test_reported_names_serve_in_look_ups_and_filters(command, profile):
    assert run_profiled(command, profile).returncode == 0
    names = called(profile)
    assert {"void mesh::Refine<int, 0>(int)", "void mesh::Smooth<double>(double)"} < names
    assert not any(name.startswith("_Z") for name in names)
    for name in [*names, *MESH]:
        assert flip("report", profile, "--callers", name).returncode == 0, name
    assert "Smooth" in output("report", profile, "--format", "csv", "--match", "void mesh::Smooth<…>(…)")
    succeed([FLIP, "graph", command[1], "--format", "dot", *(f"--around={name}" for name in names)])
    succeed(
        [FLIP, "select", profile, "--target", "50%", "--tool", "flip", "-o", profile.parent / "s"]
        + [f"--drop={name}" for name in names]
    )
    for head in ("SCOREP_REGION_NAMES_BEGIN EXCLUDE * INCLUDE\n", "BEGIN_INCLUDE_LIST\n"):
        assert run_with_filter(command, profile, head + "\n".join(names - {"Entry"})) == names - {"Entry"}


def test_odd_region_names_stay_apart_in_valid_text(build, profile):
    assert run_profiled([build("odd_regions.c")], profile).returncode == 0
    rows = list(csv.DictReader(output("report", profile, "--format", "csv").splitlines()))
    for functions in (rows, Report(profile).functions):
        calls = {f["name"]: int(f["calls"]) for f in functions if f["role"] == "region"}
        assert sorted(calls.values()) == [1, 2, 3, 4, 5, 6, 7]
        for name, count in calls.items():
            callers = json.loads(output("report", profile, "--format", "json", "--callers", name))["callers"]
            assert [caller["calls"] for caller in callers] == [count], name
    assert "Gr\\xf6\\xdfr" in output("report", profile, "--tree", "--threshold", "0")


def test_pin_takes_an_openmp_body_and_a_function_with_clones(tmp_path, profile):
    (tmp_path / "t.c").write_text(
        """#include <stdio.h>
        #include <unistd.h>
        __attribute__((target_clones("avx2", "default"))) void axpy(void) {}
        int main(void) {
        #pragma omp parallel num_threads(1)
          axpy();
          fclose(fopen("ready", "w"));
          while (access("go", F_OK)) usleep(1000);
        }"""
    )
    succeed([FLIP, "cc", "gcc", "-fopenmp", "t.c", "-o", "t"], cwd=tmp_path)
    process = start(under_flip(["./t"], profile), cwd=tmp_path)
    wait_until((tmp_path / "ready").exists, process)
    answers = [flip("ctl", str(process.pid), "pin", name, "timed") for name in ("main [OpenMP 0]", "axpy")]
    (tmp_path / "go").touch()
    assert finish(process).returncode == 0
    assert "main [OpenMP 0] is " in answers[0].stdout
    assert "functions called axpy are " in answers[1].stdout
    assert Report(profile)["main [OpenMP 0]"]["calls"] == 1
