"""Each timed call stands under the callers that it really had, counted ones and tail callers too."""

import json
import platform
from collections import Counter

import pytest
from checks import MODES, NO_TAIL_CALLS, check_flat_memory, skip_unless_supported
from harness import CLANG, FLIP, PROGRAMS, REPOSITORY, Report, flip, run_profiled, succeed
from test_mpi import installed

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs the native engine")

INCLUDE = f"-I{REPOSITORY / 'include'}"
# A trace takes every event off the fast path.
WAYS = {"fast": MODES["off"], "slow": {**MODES["off"], "FLIP_TRACE": "1"}}
PASSIVE = {"OMP_WAIT_POLICY": "passive"}


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    directory = tmp_path_factory.mktemp("call_paths")

    def compile_once(compiler, source, *flags):
        output = directory / "".join([compiler.rpartition("/")[2], source, *flags])
        if not output.exists():
            succeed([FLIP, "cc", compiler, *flags, INCLUDE, PROGRAMS / source, "-o", output])
        return output

    return compile_once


def profiled(command, profile, env):
    result = run_profiled(command, profile, env=env)
    assert result.returncode == 0, result.stderr
    return Report(profile)


def exact_calls(report, function, shown):
    """The function's calls by path, of which only the `shown` names are kept."""
    calls = Counter()
    for path, node in report.nodes():
        if path[-1] == function:
            assert node["calls_exact"], path
            calls[" ".join(name for name in path[:-1] if shown(name))] += node["calls"]
    return calls


def is_side(name):
    return name in ("left", "right", "even", "odd")


SIDES = {"left": 300, "right": 700}
REGIONS = {"left even": 200, "left odd": 100, "right even": 300, "right odd": 400}
CASES = {
    "many_routes": {f"route{number}": number for number in range(10, 30)},
    "stale_words": SIDES,
    "varying_frames": SIDES,
    "deep_recursion": SIDES,
    "coroutines": SIDES,
    "demoted_elsewhere": SIDES,
    "timed_regions": REGIONS,
    "counted_regions": REGIONS,
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("compiler", "level"), [(CLANG, "-O0"), (CLANG, "-O2"), ("gcc", "-O2")])
@pytest.mark.parametrize("case", CASES)
def test_counted_callers_get_their_own_calls(compiled, profile, case, compiler, level, way):
    report = profiled([compiled(compiler, "callers.c", level, NO_TAIL_CALLS), case], profile, WAYS[way])
    assert exact_calls(report, "leaf", lambda name: is_side(name) or name.startswith("route")) == CASES[case]


def test_compiler_rt_checks_paths_too(build, profile):
    program = build("callers.c", flags=["-O2", NO_TAIL_CALLS, INCLUDE], engine="compiler-rt")
    report = profiled([program, "varying_frames"], profile, {**MODES["off"], "FLIP_ENGINE": "compiler-rt"})
    assert exact_calls(report, "leaf", is_side) == SIDES


def test_calls_whose_callers_cannot_be_found_are_not_exact(build, profile):
    # As on AArch64, where no sled can be unwound.
    flags = ["-O2", NO_TAIL_CALLS, INCLUDE, "-fno-asynchronous-unwind-tables"]
    program = build("callers.c", flags=flags, engine="compiler-rt")
    report = profiled([program, "varying_frames"], profile, {**MODES["off"], "FLIP_ENGINE": "compiler-rt"})
    assert (report["leaf"]["calls"], report["leaf"]["calls_exact"]) == (1000, True)
    (node,) = (node for path, node in report.nodes() if path == ("main", "leaf"))
    assert (node["calls"], node["calls_exact"]) == (1000, False)


TEAMS = {
    "timed_teams": SIDES,
    "counted_teams": SIDES,
    "nested_teams": SIDES,
    "tasks_of_teams": SIDES,
    "teams_in_regions": {"left even": 150, "left odd": 150, "right even": 350, "right odd": 350},
}


@pytest.mark.parametrize("compiler", [CLANG, "gcc"])
@pytest.mark.parametrize("case", TEAMS)
def test_a_worker_has_the_counted_callers_of_each_opener(compiled, profile, case, compiler):
    skip_unless_supported("-fopenmp")
    program = compiled(compiler, "callers.c", "-O2", NO_TAIL_CALLS, "-fopenmp")
    report = profiled([program, case], profile, {**MODES["off"], **PASSIVE})
    assert exact_calls(report, "leaf", is_side) == TEAMS[case]


def test_mpi_calls_have_their_counted_callers(build, profile):
    mpi = installed("mpich", build)
    result = mpi.profile(
        2, [mpi.build("callers.c", "-DWITH_MPI", INCLUDE), "barriers"], profile, WAYS["slow"]
    )
    assert result.returncode == 0, result.stderr
    assert exact_calls(Report(profile), "MPI_Barrier", is_side) == {"left": 30, "right": 70}


def test_frames_of_ever_new_sizes_cost_no_memory(compiled, profile):
    program = compiled(CLANG, "callers.c", "-O2", NO_TAIL_CALLS)
    env = {**MODES["off"], "FLIP_SNAPSHOT_INTERVAL": "off"}
    check_flat_memory(run_profiled([program, "endless_sizes"], profile, env=env))
    assert exact_calls(Report(profile), "leaf", is_side) == {"": 1, "left": 72_000, "right": 168_000}


def test_a_function_whose_calls_each_need_unwinding_is_demoted(compiled, profile):
    report = profiled(
        [compiled(CLANG, "callers.c", "-O2", NO_TAIL_CALLS), "dear_paths"], profile, MODES["3%"]
    )
    assert report["dear_leaf"]["calls"] == 100_000
    assert report["dear_leaf"]["timed_calls"] < 20_000


def test_a_path_past_the_greatest_depth_stays_in_its_callers_totals(build, profile, tmp_path):
    lines = ["volatile long sink; void f1030(void) { for (long i = 0; i < 1000000; ++i) ++sink; }"]
    lines += [f"void f{i}(void) {{ f{i + 1}(); }}" for i in reversed(range(1030))]
    (tmp_path / "deep.c").write_text("\n".join([*lines, "int main(void) { f0(); }"]))
    run_profiled([build(tmp_path / "deep.c", flags=["-O0"])], profile, env=MODES["off"])
    functions = json.loads(succeed([FLIP, "report", profile, "--format", "json"]))["functions"]
    totals = {f["name"]: (f["total_s"], f["total_complete"]) for f in functions}
    for name in ["main", *(f"f{i}" for i in range(1030))]:
        assert totals[name][0] >= totals["f1030"][0] or totals[name][1] is False, name
    assert totals["main"][1] and totals["f1000"][1]


@pytest.fixture(params=[CLANG, "gcc"])
def tail_callers(request, compiled):
    return compiled(request.param, "tail_callers.c", "-O2")


def leaf_calls(report):
    return exact_calls(report, "leaf", lambda name: name != "main")


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("counted", [[], ["head"], ["middle"], ["head", "middle"]], ids="+".join)
def test_a_chain_of_direct_tail_calls_is_whole_in_any_tier(tail_callers, profile, counted, way):
    report = profiled([tail_callers, "chain", *counted], profile, WAYS[way])
    assert leaf_calls(report) == {"chain head middle": 100, "chain": 100}
    assert report["head"]["total_complete"] and report["middle"]["total_complete"]
    assert (report["head"]["time"] == "measured") == (not counted)


@pytest.mark.parametrize("way", WAYS)
def test_timing_follows_computed_jumps(tail_callers, profile, way):
    report = profiled([tail_callers, "computed"], profile, WAYS[way])
    calls = {"by_variable": 100, "by_table": 50, "by_member": 100, "by_register": 100}
    assert leaf_calls(report) == {f"computed {name}": count for name, count in calls.items()}
    assert all(report[name]["total_complete"] and report[name]["time"] == "measured" for name in calls)


@pytest.mark.parametrize("way", WAYS)
def test_the_call_after_an_untimed_tail_callee_is_no_tail_call(tail_callers, profile, way):
    report = profiled([tail_callers, "same_place", "other_leaf"], profile, WAYS[way])
    assert leaf_calls(report) == {"same_place": 100}
    assert report["jumps_away"]["total_complete"] is False


def test_timing_tells_two_ways_apart(tail_callers, profile):
    report = profiled([tail_callers, "two_ways"], profile, MODES["off"])
    assert leaf_calls(report) == {"two_ways forks one_way": 50, "two_ways forks other_way": 50}


@pytest.mark.parametrize(
    ("arguments", "caller", "calls"),
    [
        (["through_pointer", "hidden"], "through_pointer", 200),
        (["two_ways", "one_way", "other_way"], "forks", 100),
    ],
    ids=["pointer", "two_ways"],
)
def test_what_cannot_be_known_is_marked_in_every_view(
    tail_callers, profile, tmp_path, arguments, caller, calls
):
    report = profiled([tail_callers, *arguments], profile, MODES["off"])
    assert [report[name]["total_complete"] for name in arguments] == [True] + [False] * len(arguments[1:])
    assert report["leaf"]["calls_exact"]
    (node,) = (node for path, node in report.nodes() if path[-1] == "leaf")
    assert (node["calls"], node["calls_exact"]) == (calls, False)
    rows = succeed([FLIP, "report", profile, "--callers", "leaf"]).splitlines()
    assert [f"≤{calls}" in row for row in rows if caller in row.split()[1:] and "Profile" not in row] == [
        True
    ]
    assert "≥ before a total" in succeed([FLIP, "report", profile])
    assert "tail call" in flip("export", profile, "--format", "folded", "-o", tmp_path / "stacks").stderr


@pytest.mark.parametrize(
    ("arguments", "path"),
    [
        (["sampled"], "sampled ends_in_burning"),
        (["sampled", "ends_in_burning"], "sampled ends_in_burning"),
        (["sampled_below"], "sampled_below ends_in_calling calls_burning"),
    ],
    ids=["timed", "counted", "below_timed"],
)
def test_samples_have_their_tail_callers(tail_callers, profile, arguments, path):
    report = profiled([tail_callers, *arguments, "burns"], profile, MODES["off"])
    assert [" ".join(found[1:-1]) for found, _ in report.nodes() if found[-1] == "burns"] == [path]
    jumper = report[path.split()[1]]
    assert jumper["total_s"] >= report["burns"]["total_s"] > 0
    assert jumper["total_complete"]


def test_a_worker_has_the_tail_callers_of_its_opener(compiled, profile):
    program = compiled("gcc", "tail_callers.c", "-O2", "-fopenmp")
    report = profiled([program, "team"], profile, {**MODES["off"], **PASSIVE})
    assert exact_calls(report, "leaf", lambda name: "." not in name) == {
        "main team ends_in_opening opens_team": 20
    }
