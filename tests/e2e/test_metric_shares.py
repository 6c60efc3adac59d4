"""Functions, regions and call paths that are not timed get their share of each metric, with its error."""

import csv
import json

import pytest
import viewers
from checks import PAGE_FAULT_EVENT, skip_unless_counted
from export_readers import Cube, read_extrap, read_hatchet
from harness import FLIP, REPOSITORY, succeed
from test_metrics import CLOCK, FAULTS, FLAGS, Counters, count

PAGES = 40_000
SWITCHES = "perf::CONTEXT-SWITCHES"


@pytest.fixture
def program(build):
    skip_unless_counted(PAGE_FAULT_EVENT)
    return build("metric_shares.c", flags=FLAGS)


def check(row, part, truth):
    """Twice the error is four standard deviations."""
    value, error = row[part][FAULTS], row[f"{part}_error"][FAULTS]
    assert row[f"{part}_basis"] == "estimated"
    assert abs(value - truth) <= 2 * error, row
    assert abs(value - truth) < PAGES / 8 and 0 < error < PAGES / 2, row


def paths_of(profile):
    paths = []
    for node in Counters(profile, "--tree").json["nodes"]:
        callers = () if node["parent"] is None else paths[node["parent"]][0]
        paths.append(((*callers, node["name"]), node))
    return dict(paths)


@pytest.mark.parametrize("target", ["0", "3%"])
def test_events_go_where_they_happen_and_not_where_the_time_is(program, profile, target):
    _, counters = count(program, "interleaves", profile, "software", target)
    check(counters["poke"], "self", PAGES)
    check(counters["left"], "total", PAGES * 3 / 4)
    check(counters["right"], "total", PAGES / 4)
    for name in ("stir", "left", "fill"):
        check(counters[name], "self", 0)
    paths = paths_of(profile)
    check(paths["main", "fill", "left", "poke"], "self", PAGES * 3 / 4)
    check(paths["main", "fill", "right", "poke"], "self", PAGES / 4)
    if target != "0":
        assert (counters["fill"]["total_basis"], counters["fill"]["total_error"][FAULTS]) == ("measured", 0)
        assert counters["fill"]["total"][FAULTS] == pytest.approx(PAGES, rel=0.01)

    whole = counters.run["total"]
    for metric in (FAULTS, CLOCK):
        shared = sum(row["self"][metric] for row in counters.json["functions"])
        assert 0.97 * whole[metric] < shared < 1.001 * whole[metric]
    stir = counters["stir"]
    assert stir["self_basis"] == "estimated" and stir["self_error"][CLOCK] > 0
    assert stir["self"][CLOCK] > whole[CLOCK] / 10
    cpus_used = stir["derived"]["cpus_used"]
    assert cpus_used["basis"] == "estimated" and cpus_used["error"] > 0


def test_a_burst_in_a_library_is_found_with_its_callers(program, profile):
    _, counters = count(program, "bursts", profile, target="0")
    check(counters["clear"], "total", PAGES)
    check(counters["stir"], "self", 0)
    heaviest = max(counters.json["functions"], key=lambda row: row["self"][FAULTS])
    assert heaviest["module"].startswith("libc") and heaviest["calls"] is None
    check(heaviest, "self", PAGES)


def test_counted_regions_keep_their_events_apart(program, profile):
    _, counters = count(program, "has_hot_regions", profile, target="0")
    check(counters["first touch"], "total", PAGES)
    check(counters["second touch"], "total", 0)


def test_workers_events_lie_under_the_function_that_opened_their_team(build, profile):
    skip_unless_counted(PAGE_FAULT_EVENT)
    program = build("metric_shares.c", flags=[*FLAGS, "-fopenmp"])
    _, counters = count(program, "has_teams", profile, target="0", OMP_WAIT_POLICY="passive")
    check(counters["step"], "total", PAGES)
    check(Counters(profile, "--thread", "1")["step"], "total", PAGES / 2)


def test_sampling_context_switches_interrupts_no_sleep(program, profile):
    _, counters = count(program, "sleeps", profile, SWITCHES, "0")
    if counters.metrics[SWITCHES]["basis"] == "unavailable":
        pytest.skip(counters.metrics[SWITCHES]["reason"])
    assert counters["nap"]["total"][SWITCHES] > 200


def test_every_format_has_the_same_shares(program, profile, tmp_path):
    _, counters = count(program, "interleaves", profile, target="0")
    faults, error = (counters["poke"][part][FAULTS] for part in ("self", "self_error"))
    path = ("main", "fill", "right", "poke")
    on_path = paths_of(profile)[path]["self"][FAULTS]

    def report(*options):
        return succeed([FLIP, "report", profile, "--counters", *options])

    assert any(
        line.split()[:2] == [f"~{faults:,}", f"±{error:,}"] and line.endswith("  poke")
        for line in report().splitlines()
    )
    assert any(
        line.split()[0] == f"~{on_path:,}" and line.endswith("     poke")
        for line in report("--tree").splitlines()
        if line
    )
    rows = [
        row for row in csv.DictReader(report("--tree", "--format=csv").splitlines()) if row["name"] == "poke"
    ]
    cells = {(row["scope"], row["depth"], int(row["self"]), row["basis"]) for row in rows}
    assert {("function", "", faults, "estimated"), ("path", "3", on_path, "estimated")} <= cells
    assert rows[0]["self_error"] == str(error)

    def export(kind, name):
        succeed([FLIP, "export", profile, "--format", kind, "-o", tmp_path / name])
        return tmp_path / name

    rounded = pytest.approx(on_path, abs=2)
    cube = Cube(export("cube", "a.cubex")).stored(FAULTS)
    assert sum(map(sum, cube.values())) == counters.run["total"][FAULTS]
    assert [sum(values) for values in cube.values()].count(rounded) == 1
    (row,) = (row for row in read_hatchet(export("hatchet", "a.json")) if row["path"][1:] == path)
    assert (row[FAULTS], row["counts_measured"]) == (rounded, 0)
    assert list(read_extrap(export("extrap", "a.jsonl"))[FAULTS, path].values()) == [[rounded]]
    annotated = viewers.callgrind_annotate(export("callgrind", "callgrind.out"), "M1")
    assert dict(annotated)["poke"] == pytest.approx(faults, abs=3)
    top = viewers.pprof_top(export("pprof", "a.pb.gz"), FAULTS)
    assert top[0][:2] == ("poke", pytest.approx(faults, abs=3))


def test_an_older_profile_keeps_its_counts_at_the_timed_calls():
    older = REPOSITORY / "tests" / "format" / "fixtures" / "job.flip"
    report = json.loads(succeed([FLIP, "report", older, "--counters", "--format", "json"]))
    rows = [row for row in report["regions"] + report["functions"] if row["basis"] != "unavailable"]
    assert 0 < sum(row["self"][FAULTS] for row in rows) <= report["run"]["total"][FAULTS]
    for row in rows:
        assert row["timed_calls"] > 0
        assert row["self_error"][FAULTS] is None or row["self_basis"] == "measured"
