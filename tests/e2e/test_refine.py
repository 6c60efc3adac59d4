"""`flip refine`, on a program with planted hot spots."""

import json
import os
import re
import shutil
import signal

import harness
import pytest

LEVELS = {"level4", "level5", "hot_spot"}


@pytest.fixture(scope="module")
def planted(build):
    return build("planted.cc")


def refine(folder, *arguments):
    return json.loads(harness.succeed([harness.FLIP, "refine", "--format", "json", *arguments], cwd=folder))


def symbols(functions):
    return [function["symbol"] for function in functions if function["calls"]]


@pytest.mark.parametrize(
    ("case", "path"),
    [
        ("deep", {"main", "deep", "level2", "level3"}),
        ("virtual_call", {"main", "virtual_call", "_ZN6Circle4DrawEv", "level2", "level3"}),
        ("tail_calls", {"main", "tail_calls", "jump"}),
        ("in_thread", {"main", "worker"}),
    ],
)
def test_reaches_the_hot_spot_and_drops_the_rest(planted, tmp_path, case, path):
    outcome = refine(tmp_path, "-o", "app.filter", "--", planted, case)
    assert outcome["converged"]
    first, *_, last = outcome["rounds"]
    assert first["functions"] == 1
    assert "hot_spot" not in symbols(first["hot_spots"])
    # The main thread's time passes too while it waits.
    assert "hot_spot" in symbols(last["hot_spots"])[: 2 if case == "in_thread" else 1]
    assert path | LEVELS <= set(outcome["selected"])
    assert not {"even", "crashes", "_ZN6Square4DrawEv"} & set(outcome["selected"])
    assert last["functions"] == len(outcome["selected"])
    assert all(each["overhead"]["estimated"] > 0 for each in outcome["rounds"])
    assert 0 < last["overhead"]["estimated_with_scorep"] < 0.001
    assert [file.name for file in tmp_path.iterdir()] == ["app.filter"]

    profile = tmp_path / "last.flip"
    harness.run_profiled([planted, case], profile, env={"FLIP_FILTER": tmp_path / "app.filter"})
    calls = harness.Report(profile).calls()
    assert path | LEVELS <= set(calls) <= set(outcome["selected"])
    assert sum(calls.values()) == last["calls"]


@pytest.mark.parametrize(
    "launcher", [[], ["mpirun.openmpi", "--oversubscribe", "--allow-run-as-root", "-n", "2"]]
)
def test_finds_the_imbalance_between_threads_or_ranks(planted, tmp_path, launcher):
    if launcher and not shutil.which(launcher[0]):
        pytest.skip(f"{launcher[0]} is not installed")
    command = [*launcher, planted, "as_rank" if launcher else "two_threads"]
    outcome = refine(tmp_path, "--strategy", "imbalance", "--imbalance-threshold", "0.75", "--", *command)
    assert outcome["converged"]
    worst = outcome["rounds"][-1]["imbalanced"][0]
    assert worst["symbol"] == "uneven"
    assert 0.75 <= worst["imbalance"] <= 1
    assert {"main", "share_of_work", "uneven"} <= set(outcome["selected"])
    assert "even" not in outcome["selected"]


def test_round_limit_text_and_kept_rounds(planted, tmp_path):
    result = harness.flip(
        "refine", "--rounds", "2", "--keep", "all rounds", "--", planted, "deep", cwd=tmp_path
    )
    assert result.returncode == 0
    assert re.search(r"^Round 1: 1 function, 1 call, \S+ wall$", result.stderr, re.M)
    assert re.search(r"Estimated overhead: \S+% with FLIP, \S+% with Score-P$", result.stderr, re.M)
    assert re.search(r"% self +\S+% total +(measured|mixed) +main$", result.stderr, re.M)
    assert "Stopped short of a fixed point after 2 rounds" in result.stderr
    kept = tmp_path / "all rounds"
    assert result.stdout == (kept / "round-2.filter").read_text()
    assert harness.Report(kept / "round-1.flip").calls() == {"main": 1}
    assert not (kept / "round-3.log").exists()


def test_every_round_gets_the_same_input_and_its_own_log(planted, tmp_path):
    (tmp_path / "input").write_text("x")
    command = [harness.FLIP, "refine", "--rounds", "2", "--keep", "kept", "--", planted, "needs_input"]
    assert "read it" not in harness.succeed(["sh", "-c", '"$@" < input', "sh", *command], cwd=tmp_path)
    assert (tmp_path / "kept/round-2.log").read_text() == "read it\n"
    shutil.rmtree(tmp_path / "kept")
    piped = harness.run(["sh", "-c", 'echo x | "$@"', "sh", *command], cwd=tmp_path)
    assert piped.returncode == 2
    assert "redirect it from a file" in piped.stderr


def test_failing_program_leaves_its_log_and_an_earlier_filter(planted, tmp_path):
    (tmp_path / "app.filter").write_text("earlier")
    result = harness.flip("refine", "-o", "app.filter", "--", planted, "fails_later", cwd=tmp_path)
    assert result.returncode == 2
    told = re.search(
        r"in round 2, .* exited with status 3 after printing 'out of luck'; see (\S+);", result.stderr
    )
    assert told, result.stderr
    assert (tmp_path / told[1]).read_text() == "out of luck\n"
    assert (tmp_path / "app.filter").read_text() == "earlier"
    assert "was ended by SIGABRT" in harness.flip("refine", "--", planted, "crashes", cwd=tmp_path).stderr


def test_signal_ends_the_program_too(planted, tmp_path):
    process = harness.start([harness.FLIP, "refine", "--", planted, "waits_later"], cwd=tmp_path)
    pid = tmp_path / "pid"
    harness.wait_until(lambda: pid.exists() and pid.read_text(), process)
    process.terminate()
    result = harness.finish(process)
    assert result.returncode == -signal.SIGTERM
    kept = re.search(r"SIGTERM stopped round 2; the rounds so far are in (\S+)", result.stderr)
    assert (tmp_path / kept[1] / "round-1.flip").is_dir()
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--", "/bin/true"], "flip cc"),
        (["--", "./missing"], "cannot run ./missing"),
        (["-o", "no/such/app.filter", "--", "PLANTED", "fails_later"], "cannot write no/such/app.filter"),
        (["--keep", "..", "--", "PLANTED", "fails_later"], "is not empty"),
        (["--rounds", "0", "--", "PLANTED", "fails_later"], "--rounds"),
        (["--imbalance-threshold", "0.2", "--", "PLANTED", "fails_later"], "need --strategy imbalance"),
        (["--strategy", "imbalance", "--", "PLANTED", "deep"], "run several threads or ranks"),
    ],
)
def test_refusal_is_one_line_and_leaves_nothing(planted, tmp_path, arguments, message):
    result = harness.flip(
        "refine", *(planted if word == "PLANTED" else word for word in arguments), cwd=tmp_path
    )
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())
