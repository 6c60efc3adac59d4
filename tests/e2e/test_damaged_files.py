"""A damaged file leaves the rest of its profile readable, and a copied one counts once."""

import json
import shutil

import pytest
from harness import CLANG, FLIP, REPOSITORY, Report, finish, flip, start, succeed, under_flip, wait_until
from test_mpi import installed

DAMAGES = {
    "empty": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "flipped": lambda data: data[:-2] + bytes([data[-2] ^ 1]) + data[-1:],
    "zeros": lambda data: bytes(len(data)),
}


@pytest.fixture(scope="module")
def whole(build, tmp_path_factory):
    """A traced job of three ranks."""
    mpi = installed("mpich", build)
    path = tmp_path_factory.mktemp("whole") / "job.flip"
    settings = ["env", "FLIP_TRACE=1", "FLIP_OVERHEAD_TARGET=off"]
    result = mpi.run(3, [*settings, *under_flip([mpi.build("mpi_life.c")], path)], path.parent)
    assert result.returncode == 0, result.stderr
    return path


@pytest.fixture
def job(whole, profile):
    return shutil.copytree(whole, profile)


def file_of(job, rank):
    (path,) = (p for p in job.glob("*.process") if Report(p).json["per_rank"][0]["rank"] == rank)
    return path


def damage(path, kind):
    path.write_bytes(DAMAGES[kind](path.read_bytes()))


@pytest.mark.parametrize("kind", DAMAGES)
def test_the_figures_are_those_without_the_damaged_file(job, kind):
    victim = file_of(job, 1)
    damage(victim, kind)
    report = Report(job).json
    assert (report["complete"], report["missing_ranks"]) == (False, [[1, 1]])
    assert "rank 1 left no readable file" in report["incomplete"] and str(victim) in report["incomplete"]
    assert flip("report", job, "--rank", 2).returncode == 0
    assert f"no readable file of rank 1: {victim}" in flip("report", job, "--rank", 1).stderr
    victim.unlink()
    assert report["functions"] == Report(job).json["functions"]


def test_every_command_goes_on_and_names_the_file(job, whole, tmp_path):
    victim = file_of(job, 0)
    damage(victim, "flipped")
    files = [
        "cube",
        "tau",
        "pprof",
        "speedscope",
        "folded",
        "callgrind",
        "hatchet",
        "extrap",
        "otf2",
        "perfetto",
    ]
    for command in (
        *(["report", job, "--format", name] for name in ("text", "json", "csv", "html")),
        *(["report", job, view] for view in ("--ranks", "--mpi", "--counters")),
        *(["export", job, "--format", name, "-o", tmp_path / name] for name in files),
        ["diff", whole, job],
        ["graph", job],
        ["waits", job],
        ["select", job, "--target", "5%", "--cost-ns", 100],
        ["flags", "--profile", job, CLANG],
    ):
        result = flip(*command)
        assert result.returncode == 0, (command, result.stderr)
        assert victim.name in result.stdout + result.stderr, command
    assert flip("diff", whole, job, "--fail-above", "5%").returncode == 2


@pytest.mark.parametrize(("kind", "untraced"), [("flipped", False), ("zeros", True)])
def test_a_damaged_trace_blocks_no_other(job, kind, untraced):
    victim = file_of(job, 2).with_suffix(".trace")
    damage(victim, kind)
    waits = json.loads(succeed([FLIP, "waits", job, "--format", "json"]))
    assert not waits["complete"] and f"{victim} is damaged" in waits["notes"][0]
    assert ("There is no trace of rank 2." in waits["notes"]) == untraced
    assert "rank 1" in succeed([FLIP, "export", job, "--format", "perfetto"])
    assert Report(job).json["complete"]


def test_copies_count_once(job):
    def results():
        return [flip(*command, job, "--format", "json") for command in (["report"], ["waits"])]

    expected = results()
    original = file_of(job, 1)
    shutil.copy(original, job / "a.process")
    shutil.copy(original, job / "z.process")
    shutil.copy(original.with_suffix(".trace"), job / "z.trace")
    damage(shutil.copy(original, job / f"{original.stem} (1).process"), "cut")
    assert results() == expected


def test_an_older_snapshot_does_not_count(build, profile, tmp_path):
    app = build("shares_disk.c", flags=["-O2", f"-I{REPOSITORY / 'include'}"])
    command = under_flip([app, "waits"], profile)
    process = start(command, env={"ROUNDS": 5, "FLIP_SNAPSHOT_INTERVAL": "10ms"}, cwd=tmp_path)
    wait_until(lambda: any(profile.glob("*.process")), process)
    snapshot = next(profile.glob("*.process")).read_bytes()
    (tmp_path / "go").touch()
    finish(process)
    for name in ("0.process", "~.process"):
        (profile / name).write_bytes(snapshot)
    report = Report(profile)
    assert (report.json["complete"], report.json["processes"], report.calls()["leaf"]) == (True, 1, 5)
