"""`flip export`: each format is opened by its viewer, or else by a reader that also reads others' files.

FLIP_TEST_PROFILE names a further profile to check, such as one of a real program.
"""

import json
import os
import re
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest
import viewers
from checks import NO_TAIL_CALLS, PAGE_FAULT_EVENT, skip_unless_counted
from export_readers import Cube, read_extrap, read_folded, read_hatchet, read_tau
from harness import FLIP, REPOSITORY, Report, flip, run_profiled, succeed
from test_metrics import FAULTS
from test_mpi import installed

SAMPLES = REPOSITORY.parent / "shared" / "samples"
ABORTED_JOB = REPOSITORY / "tests" / "format" / "fixtures" / "job.flip"
AWKWARD = [
    "</script>",
    "=1+1",
    "a;b",
    "a->b => c",
    "two\nlines\r\tfn=(1) x",
    'say "hi" & <go>]]>',
    "größe 測定 🙂",
    "step 1",
    "(7)",
    " # [{x}]",
    "bad \udcff byte",
]
OWN_FRAMES = {"(root)", ".TAU application", "(unattributed)", "(unknown callers)"}


@dataclass(frozen=True)
class Subject:
    path: Path
    report: Report

    def export(self, kind, folder, *options):
        file = folder / {"cube": "p.cubex", "speedscope": "p.speedscope.json"}.get(kind, kind)
        succeed([FLIP, "export", self.path, "--format", kind, "-o", file, *options])
        return file

    def check(self, field, rows, unit=1.0, error=1e-9):
        """`rows` are names and values. They must add up to that field of each function in FLIP's report."""
        expected = by_function((f["name"], f[field]) for f in self.report.functions)
        assert expected, "there is nothing to compare"
        found = by_function((name, value and value * unit) for name, value in rows)
        names = expected.keys() | found.keys()
        assert {n: found[n] for n in names} == pytest.approx(
            {n: expected[n] for n in names}, rel=0, abs=error
        )

    def counted(self, rows):
        """Without the functions whose calls are unknown, to which TAU's format gives one."""
        names = {f["name"] for f in self.report.functions if f["calls"]}
        return [(name, calls) for name, calls in rows if original(name) in names]

    def check_totals(self, rows, unit, error=1e-9):
        """Total times of namesakes may overlap, and are left out."""
        uses = Counter(f["name"] for f in self.report.functions)
        expected = {f["name"]: f["total_s"] for f in self.report.functions if uses[f["name"]] == 1}
        found = by_function(rows)
        assert {name: found[name] * unit for name in expected} == pytest.approx(expected, abs=error)


def original(name):
    name = re.sub(r" \[[^ ]+\+0x[0-9a-f]+\]$", "", name)
    return re.sub(rb"\\x([0-9a-f]{2})", lambda escape: bytes([int(escape[1], 16)]), name.encode()).decode()


def by_function(rows):
    sums = Counter()
    for name, value in rows:
        if name not in OWN_FRAMES and value:
            sums[original(name)] += value
    return sums


@pytest.fixture(scope="module")
def program(build):
    return build("exported.cc", flags=["-O1", NO_TAIL_CALLS])


@pytest.fixture(scope="module")
def threads(program, tmp_path_factory):
    profile = tmp_path_factory.mktemp("threads") / "test.flip"
    assert run_profiled([program, *AWKWARD], profile).returncode == 0
    return Subject(profile, Report(profile))


@pytest.fixture(scope="module")
def job():
    return Subject(ABORTED_JOB, Report(ABORTED_JOB))


@pytest.fixture(scope="module")
def given():
    profile = Path(os.environ["FLIP_TEST_PROFILE"]).resolve()
    return Subject(profile, Report(profile))


@pytest.fixture(params=["threads", "job", *(["given"] if "FLIP_TEST_PROFILE" in os.environ else [])])
def subject(request):
    return request.getfixturevalue(request.param)


def test_the_program_has_what_is_hard_to_export(threads):
    names = Counter(f["name"] for f in threads.report.functions)
    assert {name.replace("\udcff", "\ufffd") for name in AWKWARD} <= names.keys()
    assert all(any(f"operator{sign}(" in name for name in names) for sign in ("<<", "->", "<=>"))
    assert names["twin"] == 2
    assert threads.report["tiny"]["timed_calls"] < threads.report["tiny"]["calls"]
    assert any(f["calls"] is None for f in threads.report.functions)
    assert any(node["recursive"] for _, node in threads.report.nodes())


def test_totals_in_cube_dump(subject, tmp_path):
    file = subject.export("cube", tmp_path)
    times = viewers.cube_dump(file, "time")
    error = 1e-5 * subject.report.json["total_s"]  # It prints six digits.
    subject.check("self_s", [(name, value) for name, _, value in times], error=error)
    subject.check("calls", [(name, value) for name, _, value in viewers.cube_dump(file, "visits")])
    assert sum(value for _, _, value in times) == pytest.approx(subject.report.json["total_s"], abs=error)


def test_totals_in_scorep_score(subject, tmp_path):
    rows = viewers.scorep_score(subject.export("cube", tmp_path))
    functions = [(name, visits) for name, group, visits, _ in rows if name != group]
    subject.check("calls", functions)
    groups = {name: (visits, time) for name, group, visits, time in rows if name == group}
    report = subject.report
    assert groups["ALL"][0] == sum(f["calls"] or 0 for f in report.functions)
    # It rounds to hundredths, and leaves out the root unless a sample has hit it.
    assert -report.json["unattributed_s"] - 0.011 <= groups["ALL"][1] - report.json["total_s"] <= 0.006
    assert groups.get("MPI", [0])[0] == sum(f["calls"] or 0 for f in report.functions if f["role"] == "mpi")


def test_totals_in_own_reader_of_cube(subject, tmp_path):
    cube = Cube(subject.export("cube", tmp_path))
    for metric, field in {"time": "self_s", "visits": "calls", "hits": "samples"}.items():
        subject.check(field, [(cube.name(c), sum(row)) for c, row in cube.exclusive(metric).items()])


def test_totals_in_own_reader_of_tau(subject, tmp_path):
    files = [read_tau(file)[1] for file in subject.export("tau", tmp_path).iterdir()]
    flat = [(path[0], row) for rows in files for path, row in rows.items() if len(path) == 1]
    paths = [(path[-1], row) for rows in files for path, row in rows.items() if len(path) > 1]
    # Each path is rounded to a microsecond.
    error = 1e-6 * len(paths)
    for rows in (flat, paths):
        subject.check("calls", subject.counted((name, row.calls) for name, row in rows))
        subject.check("self_s", [(name, row.self_us) for name, row in rows], 1e-6, error)
    subject.check_totals([(name, row.total_us) for name, row in flat], 1e-6, error)
    assert all(path[:-1] in rows for rows in files for path in rows if len(path) > 1)
    all_s = sum(rows[".TAU application",].total_us for rows in files) / 1e6
    assert all_s == pytest.approx(subject.report.json["total_s"], abs=1e-6 * len(files))


def test_totals_in_tau2cube(subject, tmp_path):
    """It keeps whole seconds only, so just the calls can be compared."""
    cube = Cube(viewers.tau2cube(subject.export("tau", tmp_path)))
    subject.check(
        "calls", subject.counted((cube.name(cnode), sum(row)) for cnode, row in cube.stored("CALLS").items())
    )


def test_totals_in_pprof(subject, tmp_path):
    file = subject.export("pprof", tmp_path)
    times = viewers.pprof_top(file, "time")
    subject.check("self_s", [(name, flat) for name, flat, _ in times], 1e-9)
    subject.check_totals([(name, cumulative) for name, _, cumulative in times], 1e-9)
    subject.check("calls", [(name, flat) for name, flat, _ in viewers.pprof_top(file, "calls")])
    assert sum(flat for _, flat, _ in times) / 1e9 == pytest.approx(subject.report.json["total_s"])


def test_totals_in_callgrind_annotate(subject, tmp_path):
    file = subject.export("callgrind", tmp_path)
    (_, all_ns), *times = viewers.callgrind_annotate(file, "ns")
    subject.check("self_s", times, 1e-9)
    assert all_ns == sum(ns for _, ns in times) == round(1e9 * subject.report.json["total_s"])
    subject.check("calls", viewers.callgrind_annotate(file, "Calls")[1:])
    subject.check_totals(viewers.callgrind_annotate(file, "ns", "--inclusive=yes")[1:], 1e-9)


@pytest.mark.parametrize("name", ["threads", *(["given"] if "FLIP_TEST_PROFILE" in os.environ else [])])
def test_totals_in_speedscope(name, request, tmp_path):
    subject = request.getfixturevalue(name)
    for saved in viewers.speedscope(
        subject.export("speedscope", tmp_path), subject.export("folded", tmp_path)
    ):
        weights = viewers.speedscope_self(saved)
        subject.check("self_s", weights.items(), 1e-9)
        assert weights.total() / 1e9 == pytest.approx(subject.report.json["total_s"])


def test_totals_in_own_reader_of_folded(subject, tmp_path):
    stacks = read_folded(subject.export("folded", tmp_path))
    subject.check("self_s", [(path[-1], ns) for path, ns in stacks], 1e-9)
    subject.check_totals([(name, ns) for path, ns in stacks for name in set(path)], 1e-9)


def test_totals_in_own_reader_of_hatchet(subject, tmp_path):
    rows = read_hatchet(subject.export("hatchet", tmp_path))
    for column, field in {"time": "self_s", "calls": "calls", "samples": "samples"}.items():
        subject.check(field, [(row["path"][-1], row[column]) for row in rows])
    outermost = [row for row in rows if row["path"][-1] not in row["path"][:-1]]
    subject.check_totals([(row["path"][-1], row["time (inc)"]) for row in outermost], 1)


def test_totals_in_own_reader_of_extrap(subject, tmp_path):
    series = read_extrap(subject.export("extrap", tmp_path))
    for metric, field in {"time": "self_s", "visits": "calls"}.items():
        rows = [
            (path[-1], *value) for (m, path), at in series.items() if m == metric for value in at.values()
        ]
        subject.check(field, rows, subject.report.json["ranks"], error=1e-6)


def sample(name):
    if not (SAMPLES / name).exists():
        pytest.skip(f"there is no {SAMPLES / name}")
    return SAMPLES / name


def test_own_reader_reads_the_files_of_cubelib():
    cube = Cube(sample("cubex/cube-example1.cubex"))
    assert [cube.name(cnode) for cnode in cube.cnodes] == ["main", "foo", "bar", "omp parallel", "zero"]
    assert cube.stored("time")[cube.cnodes[0]] == pytest.approx([14.0, 3.2, 13.9, 3.1])
    assert cube.exclusive("time")[cube.cnodes[0]] == pytest.approx([1.3, 0, 1.5, 0])


def test_own_reader_reads_the_files_of_tau():
    metadata, rows = read_tau(sample("tau-profile/wrap/profile.1.0.0"))
    assert (metadata["Metric Name"], len(rows)) == ("TIME", 8)
    assert (rows["MPI_Init()",].total_us, rows["MPI_Init()",].groups) == (1046279, {"MPI"})
    _, rows = read_tau(sample("tau-profile/xmain/profile.1.0.0"))
    assert (rows[".TAU application",].calls_made, rows["MPI_Barrier()",].calls) == (11367, 1755)


def test_ranks_and_threads_stay_apart(job, tmp_path):
    cube = Cube(job.export("cube", tmp_path))
    times = cube.exclusive("time")
    tau = job.export("tau", tmp_path)
    hatchet = read_hatchet(job.export("hatchet", tmp_path))
    assert [node.findtext("name") for node in cube.anchor.iter("systemtreenode")][1:] == ["node1", "node2"]
    assert {file.name for file in tau.iterdir()} == {f"profile.{r}.0.{t}" for r, t in cube.locations}
    assert len(cube.locations) == job.report.json["threads"] - job.report.json["idle_helpers"]
    by_rank = Counter()
    for at, (rank, thread) in enumerate(cube.locations):
        options = ["--rank", rank, "--thread", thread]
        part = json.loads(succeed([FLIP, "report", job.path, "--format", "json", *options]))
        expected = pytest.approx(by_function((f["name"], f["self_s"]) for f in part["functions"]), abs=1e-5)
        assert by_function((cube.name(cnode), round(row[at], 9)) for cnode, row in times.items()) == expected
        rows = read_tau(tau / f"profile.{rank}.0.{thread}")[1].items()
        assert by_function((path[0], row.self_us / 1e6) for path, row in rows if len(path) == 1) == expected
        stacks = read_folded(job.export("folded", tmp_path, *options))
        assert by_function((path[-1], ns / 1e9) for path, ns in stacks) == expected
        by_rank[rank] += part["total_s"]
    assert {r["mpi.rank"]: r["time (inc)"] for r in hatchet if len(r["path"]) == 1} == pytest.approx(by_rank)


def test_service_threads_of_mpi_add_no_sleep(build, tmp_path):
    mpi = installed("mpich", build)
    profile = tmp_path / "test.flip"
    program = mpi.build("mpi_life.c")
    assert mpi.run(2, [FLIP, "run", "-o", profile, "--", program, "winding"], tmp_path).returncode == 0
    subject = Subject(profile, Report(profile))
    cube = Cube(subject.export("cube", tmp_path))
    assert {rank for rank, _ in cube.locations} == {0, 1}
    assert sum(cube.stored("time")[cube.cnodes[0]]) == pytest.approx(subject.report.json["total_s"])


def test_unknown_calls_are_never_a_plain_zero(threads, tmp_path):
    unknown = {f["name"] for f in threads.report.functions if f["calls"] is None and f["self_s"] > 0}
    assert unknown

    cube = Cube(threads.export("cube", tmp_path))
    marked = {cube.name(cnode) for cnode, row in cube.stored("inexact_visits").items() if any(row)}
    assert unknown <= marked and "main" not in marked

    rows = [row for file in threads.export("tau", tmp_path).iterdir() for row in read_tau(file)[1].items()]
    assert unknown <= {original(path[-1]) for path, row in rows if "CALLS_UNKNOWN" in row.groups}
    assert all(any(g.startswith("CALLS_") for g in row.groups) for _, row in rows if row.calls == 0)

    rows = read_hatchet(threads.export("hatchet", tmp_path))
    assert unknown <= {original(row["path"][-1]) for row in rows if row["calls"] is None}
    assert all(row["calls"] != 0 for row in rows)

    series = read_extrap(threads.export("extrap", tmp_path))
    assert not unknown & {path[-1] for metric, path in series if metric == "visits"}

    rows = viewers.callgrind_annotate(threads.export("callgrind", tmp_path), "Calls", "--sort=ns")
    assert unknown <= {original(name) for name, calls in rows if calls is None}

    rows = viewers.pprof_top(threads.export("pprof", tmp_path), "time", "-tagfocus=calls=unknown")
    marked = {name for name, flat, _ in rows if flat}
    assert unknown <= marked and "main" not in marked


def test_untimed_calls_are_not_given_a_path(threads, tmp_path):
    rows = [row for row in read_hatchet(threads.export("hatchet", tmp_path)) if row["path"][-1] == "tiny"]
    placed = sum(row["calls"] or 0 for row in rows if "(unknown callers)" not in row["path"])
    assert 0 < placed <= threads.report["tiny"]["timed_calls"]


def test_cube_has_the_counters(program, profile, tmp_path):
    skip_unless_counted(PAGE_FAULT_EVENT)
    assert run_profiled([program], profile, env={"FLIP_METRICS": FAULTS}).returncode == 0
    counters = json.loads(succeed([FLIP, "report", profile, "--counters", "--format", "json"]))
    values = Cube(Subject(profile, Report(profile)).export("cube", tmp_path)).stored(FAULTS)
    assert sum(map(sum, values.values())) == counters["run"]["total"][FAULTS] > 0


def test_extrap_has_a_point_for_each_size_and_merges_repetitions(build, tmp_path):
    program = build("compared.c", flags=["-O2", NO_TAIL_CALLS])
    profiles = [tmp_path / f"{number}.flip" for number in range(3)]
    for profile, rounds in zip(profiles, (2, 4, 4), strict=True):
        assert run_profiled([program], profile, env={"ROUNDS": rounds}).returncode == 0
    file = tmp_path / "series.jsonl"
    parameters = ["--parameter", " n = 2, 4,4", "--parameter", "t=1,1,1"]
    succeed([FLIP, "export", *parameters, *profiles, "--format", "Extrap", "-o", file])
    series = read_extrap(file)
    assert series["visits", ("main", "solve")] == {(("n", 2), ("t", 1)): [2], (("n", 4), ("t", 1)): [4, 4]}

    result = flip("export", *profiles, "--format", "extrap", "-o", file)
    assert result.returncode == 0 and "say what differs with --parameter" in result.stderr
    assert read_extrap(file)["visits", ("main", "solve")] == {(("p", 1),): [2, 4, 4]}


def test_incomplete_profile_is_exported_with_a_warning(job):
    result = flip("export", job.path, "--format", "folded")
    assert result.returncode == 0 and "main;" in result.stdout
    assert job.report.json["incomplete"] in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--format is required"),
        (["--format", "gprof"], "cube,tau,pprof"),
        (["--format", "tau"], "name it with -o"),
        (["--format", "perfetto", "--thread", "0"], "leave out --thread"),
        (["--format", "otf2"], "name it with -o"),
        (["--format", "tau", "-o", "/dev/null"], "cannot write into the directory /dev/null"),
        (["--format", "cube", "-o", "/dev/full"], "No space left"),
        (["--format", "pprof", "-o", "missing/file"], "cannot write missing/file"),
        (["--format", "cube", ABORTED_JOB], "cube holds one run"),
        (["--format", "folded", "--rank", "x"], "--rank 'x' is not a number"),
        (["--format", "folded", "--rank", "9"], "has no file of rank 9"),
        (["--format", "folded", "--parameter", "n=1"], "only for --format extrap"),
        (["--format", "extrap", "--parameter", "n=1,2"], "needs a name and 1 value"),
        (["--format", "extrap", "--parameter", "n=nan"], "'nan', which is not a number"),
        (["--format", "extrap", "--parameter", "n=1", "--parameter", "n=2"], "given twice"),
    ],
)
def test_bad_options_are_named(options, message, tmp_path):
    result = flip("export", ABORTED_JOB, *options, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_no_profile_is_overwritten_or_mixed_in(job, tmp_path):
    tau = job.export("tau", tmp_path)
    result = flip("export", job.path, "--format", "tau", "--rank", 0, "-o", tau)
    assert result.returncode == 2 and "remove the old files" in result.stderr

    original_file = ABORTED_JOB / "node1.200.process"
    copy = Path(shutil.copy(original_file, tmp_path))
    assert flip("export", copy, "--format", "folded", "-o", copy).returncode == 2
    assert copy.read_bytes() == original_file.read_bytes()


def test_a_paused_run_is_exported_with_a_warning(build, profile):
    assert run_profiled([build("simple.c")], profile, env={"FLIP_PAUSED": 1}).returncode == 0
    for command, kind in (("export", "folded"), ("report", "csv")):
        result = flip(command, profile, "--format", kind)
        assert result.returncode == 0 and "every count is a lower bound" in result.stderr


def test_no_export_takes_the_place_of_a_trace(build, profile, tmp_path):
    assert run_profiled([build("simple.c")], profile, env={"FLIP_TRACE": 1}).returncode == 0
    (trace,) = profile.glob("*.trace")
    recorded = trace.read_bytes()
    (tmp_path / "link").symlink_to(trace)
    for output in (trace, tmp_path / "link"):
        result = flip("export", profile, "--format", "perfetto", "-o", output)
        assert result.returncode == 2 and "is part of a profile" in result.stderr
    assert trace.read_bytes() == recorded
    assert flip("export", profile, "--format", "perfetto", "-o", tmp_path / "app.trace").returncode == 0
