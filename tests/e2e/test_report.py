"""`flip report` on real runs, and on profiles that have been damaged."""

import csv
import io
import json
import shlex
import shutil

import harness
import pytest

FIXTURE = harness.REPOSITORY / "tests" / "format" / "fixtures" / "version1.flip"


def record(program, profile, target):
    result = harness.run_profiled([program], profile, env={"FLIP_OVERHEAD_TARGET": target})
    assert (result.returncode, result.stdout) == (0, "done\n"), result.stderr
    return profile


def report(*arguments):
    return harness.succeed([harness.FLIP, "report", *arguments])


def refusal(*arguments):
    result = harness.flip("report", *arguments)
    assert result.returncode > 0
    assert result.stdout == ""
    return result.stderr


@pytest.fixture(scope="module")
def timed(build, tmp_path_factory):
    return record(build("reported.cc"), tmp_path_factory.mktemp("timed") / "it's timed.flip", "off")


# Like the other fixtures, it is never regenerated.
def test_a_stored_profile_with_states_addresses_and_a_device_opens_whole():
    stored = FIXTURE.with_name("states.flip")
    result = harness.Report(stored)
    parts = [result.json[part] for part in ["running_s", "ready_s", "blocked_s"]]
    assert parts == pytest.approx([1.0, 0.3, 0.7], abs=0.002)
    assert (result.json["blocked_on_s"]["suspended"], result.json["overhead"]["counting_s"]) == (0.2, 0.005)
    assert [row["role"] for row in result.json["thread_roles"]] == ["main thread", "libcuda.so.1's helper"]
    assert (result["load"]["blocked_on"], result["dispatch"]["total_complete"]) == ("file", False)
    assert result["compute"]["running_s"] == pytest.approx(0.8, abs=0.002)
    lines = json.loads(report(stored, "--lines", "--format", "json"))["lines"]
    assert [row["function"] for row in lines[:3]] == ["compute", "load", "step"]
    assert 0 < lines[1]["self_error_s"] < 0.02, "most of a long sleep is certain"
    assert "~9,000" in report(stored, "--counters")
    assert "relax from step" in report(stored)
    assert "ready 15% (waiting for a core)" in report(stored)


def test_json_has_exact_calls_names_and_sources(timed):
    result = harness.Report(timed)
    assert (result.json["ranks"], result.json["threads"], result.json["complete"]) == (1, 1, True)
    assert result.json["overhead"]["target"] is None
    solve = result["Grid::Solve(int)"]
    assert (solve["symbol"], solve["module"], solve["calls"]) == ("_ZN4Grid5SolveEi", "reported", 10)
    assert solve["time"] == "measured"
    source = harness.PROGRAMS / "reported.cc"
    assert solve["file"] == str(source)
    assert "void Solve(int)" in source.read_text().splitlines()[solve["line"] - 1]
    assert result["nap"]["total_s"] >= 0.049
    self_s = sum(function["self_s"] for function in result.functions)
    assert self_s + result.json["unattributed_s"] == pytest.approx(result.json["total_s"])


def test_tree_starts_at_main(timed):
    calls = {path: node["calls"] for path, node in harness.Report(timed).nodes()}
    assert calls["main", "_ZN4Grid5SolveEd", "tiny"] == 1_000_000
    assert calls["main", "nap"] == 1


def test_counted_functions_get_sampled_time(build, profile):
    result = harness.Report(record(build("reported.cc"), profile, "0"))
    solve = result["Grid::Solve(int)"]
    assert (solve["calls"], solve["timed_calls"]) == (10, 0)
    assert (solve["time"], solve["tier"]) == ("sampled", "counted")
    assert solve["samples"] > 0
    assert result["main"]["total_s"] >= solve["self_s"] > 0
    assert result["tiny"]["calls"] == 1_000_001


def test_callers_and_callees(timed):
    callers = json.loads(report(timed, "--callers", "tiny", "--format", "json"))["callers"]
    assert {c["name"]: c["calls"] for c in callers if c["calls"]} == {
        "Grid::Solve(double)": 1_000_000,
        "Grid::Grid()": 1,
    }
    callees = json.loads(report(timed, "--callees", "main", "--format", "JSON"))["callees"]
    assert {c["name"]: c["calls"] for c in callees}["Grid::Solve(int)"] == 10


def test_ambiguous_and_unknown_names_list_candidates(timed):
    for name in ("Solve", "olv"):
        message = refusal(timed, "--callers", name)
        assert "Grid::Solve(int)" in message
        assert "Grid::Solve(double)" in message


def test_csv_agrees_with_json(timed):
    options = ["--sort", "calls", "--match", "grid::"]
    rows = list(csv.DictReader(io.StringIO(report(timed, "--format", "csv", *options))))
    functions = json.loads(report(timed, "--format", "json", *options))["functions"]
    assert [int(row["calls"]) for row in rows] == [10, 1, 1]
    assert [(r["name"], float(r["self_s"])) for r in rows] == [(f["name"], f["self_s"]) for f in functions]


def test_text_fits_a_terminal_and_each_next_command_works(timed, tmp_path):
    command = ["flip", "report", str(timed)]
    for _ in range(3):
        *lines, last = harness.succeed([harness.FLIP, *command[1:]]).splitlines()
        assert max(map(len, lines[1:])) <= 80
        assert any("Grid::Solve(int)" in line and "reported.cc:" in line for line in lines)
        command = shlex.split(last.removeprefix("Next: "))
    harness.succeed([harness.FLIP, *command[1:]], cwd=tmp_path)
    assert "INCLUDE" in (tmp_path / "scorep.filter").read_text()


def test_rebuilt_binary_without_a_copy_keeps_names_but_not_sources(build, profile):
    program = shutil.copy(build("reported.cc"), profile.parent / "app")
    record(program, profile, "3%")
    shutil.copy(build("reported.cc", flags=["-O1"]), program)
    shutil.rmtree(profile / "flip-modules")
    result = harness.Report(profile)
    assert (result["tiny"]["file"], result["tiny"]["line"]) == (None, None)
    assert any("app has changed" in note for note in result.json["notes"])


def test_one_process_file_can_be_given():
    assert harness.Report(FIXTURE / "node1.100.process").json["complete"]
    whole = harness.Report(FIXTURE).json
    assert (whole["complete"], whole["ending"], whole["processes"]) == (False, "SIGTERM", 2)
    assert whole["stacks"] == [{"rank": None, "pid": 102, "tid": 102, "frames": ["main", "refine"]}]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: data[:-40], "is truncated"),
        (lambda data: data[:200] + b"?" + data[201:], "is corrupt"),
        (lambda data: data[:8] + b"\x02" + data[9:], "was written by a newer FLIP"),
        (lambda data: b"\x7fELF" + data, "is not a FLIP profile"),
    ],
)
def test_damaged_file_is_left_out_and_refused_by_itself(profile, damage, message):
    shutil.copytree(FIXTURE, profile)
    file = profile / "node1.102.process"
    file.write_bytes(damage(file.read_bytes()))
    assert f"{file} {message}" in json.loads(report(profile, "--format", "json"))["incomplete"]
    (profile / "node1.100.process").unlink()
    assert refusal(profile).startswith(f"flip: {file} {message}")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--format", "xml"], "xml"),
        (["--limit", "-1"], "--limit"),
        (["--tree", "--threshold", "nan"], "--threshold"),
        (["--tree", "--threshold", "0.05"], "is ambiguous"),
        (["--format", "json", "--limit", "3"], "only the text report"),
        (["-o", "/dev/full"], "No space left"),
        (["-o", FIXTURE / "missing" / "report.txt"], "No such file"),
    ],
)
def test_bad_option_is_refused(options, message):
    assert message in refusal(FIXTURE, *options)


def test_output_never_replaces_a_profile(profile):
    assert "does not exist" in refusal(profile)
    shutil.copytree(FIXTURE, profile)
    assert "part of a profile" in refusal(profile, "-o", profile / "node1.100.process")
    assert "Is a directory" in refusal(profile, "-o", profile)
    assert report(profile, "-o", profile / "report.txt") == ""
    assert (profile / "report.txt").read_text() == report(profile)
