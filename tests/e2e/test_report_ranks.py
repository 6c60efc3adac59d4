"""`flip report` on the profile of a parallel job."""

import contextlib
import csv
import io
import json
import os
import pty
import shlex
import shutil
import subprocess

import harness
import pytest

FIXTURES = harness.REPOSITORY / "tests" / "format" / "fixtures"
JOB = FIXTURES / "job.flip"


def report(*arguments):
    return harness.succeed([harness.FLIP, "report", *arguments])


def as_json(*arguments):
    return json.loads(report(*arguments, "--format", "json"))


def solve(result):
    return next(function for function in result["functions"] if function["name"] == "solve(Grid&)")


def test_aborted_job_names_what_is_missing():
    result = as_json(JOB)
    assert (result["ranks"], result["expected_ranks"], result["missing_ranks"]) == (3, 4, [[3, 3]])
    assert (result["complete"], result["ending"]) == (False, "MPI_Abort")
    assert [(rank["ending"], rank["abort_code"]) for rank in result["per_rank"]] == [
        ("SIGTERM", None),
        ("MPI_Abort", 7),
        ("running", None),
    ]
    assert result["incomplete"] in harness.flip("report", JOB, "--format", "csv").stderr


def test_single_ranks_and_threads_add_up_to_the_job():
    whole = solve(as_json(JOB))
    ranks = [solve(as_json(JOB, "--rank", rank))["self_s"] for rank in range(3)]
    threads = [solve(as_json(JOB, "--thread", thread))["self_s"] for thread in range(2)]
    assert sum(ranks) == pytest.approx(whole["self_s"])
    assert threads == pytest.approx([1.5, 1.2])
    assert whole["over_ranks"]["self_s"] == pytest.approx(
        {"min": min(ranks), "mean": 0.9, "max": max(ranks), "imbalance": max(ranks) / 0.9 - 1, "max_rank": 1}
    )
    assert solve(as_json(JOB, "--rank", 2, "--thread", 1))["self_s"] == 0.4


def test_one_file_of_a_job_misses_no_ranks():
    assert as_json(JOB / "node2.202.process")["missing_ranks"] == []


@pytest.mark.parametrize("view", [[], ["--ranks"], ["--mpi"]])
def test_csv_rows_fit_their_heading(view):
    heading, *rows = csv.reader(io.StringIO(report(JOB, "--format", "csv", *view)))
    assert {len(row) for row in rows} == {len(heading)}


def test_sorting_by_imbalance():
    names = [function["name"] for function in as_json(JOB, "--sort", "imbalance")["functions"]]
    assert names[:3] == ["solve(Grid&)", "MPI_Allreduce", "write_output"]


def test_next_commands_lead_to_the_slowest_rank():
    command = ["flip", "report", str(JOB)]
    options = []
    for _ in range(4):
        *lines, last = harness.succeed([harness.FLIP, *command[1:]]).splitlines()
        assert max(map(len, lines)) <= 80
        command = shlex.split(last.removeprefix("Next: "))
        options.append(" ".join(command[3:]))
    assert options == ["--ranks", "--mpi", "--rank 1 --tree", "--rank 1 --callers solve"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([JOB, "--rank", "3"], "no file of rank 3"),
        ([JOB, "--rank", "-1"], "--rank '-1' is not a number"),
        ([JOB, "--thread", "2"], "no thread 2"),
        ([JOB, "--mpi", "--thread", "0"], "excludes"),
        ([FIXTURES / "version1.flip", "--rank", "1"], "not the profile of a parallel job"),
        ([FIXTURES / "version1.flip", "--ranks"], "has no ranks"),
    ],
)
def test_bad_choice_is_refused(arguments, message):
    result = harness.flip("report", *arguments)
    assert (result.returncode > 0, result.stdout) == (True, "")
    assert message in result.stderr


def test_progress_bar_is_drawn_only_on_a_terminal(profile):
    profile.mkdir()
    for number in range(40):
        shutil.copy(JOB / "node1.200.process", profile / f"{number}.process")
    piped = harness.flip("report", profile)
    assert piped.stderr == ""

    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [harness.FLIP, "report", profile], stdout=subprocess.PIPE, stderr=terminal
    ) as process:
        os.close(terminal)
        drawn = b""
        with contextlib.suppress(OSError):  # A terminal ends with an error.
            while part := os.read(screen, 4096):
                drawn += part
        os.close(screen)
        assert process.stdout.read().decode() == piped.stdout
    *_, full, blank, rest = drawn.split(b"\r")
    assert full.endswith(b"###] 100%")
    assert (blank, rest) == (b" " * len(full), b"")
