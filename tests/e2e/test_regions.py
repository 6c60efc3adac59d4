"""Regions, phases, and start, stop and snapshot, from C, C++ and Fortran."""

import signal

import pytest
from checks import MODES, NO_TAIL_CALLS, check_flat_memory, flip_messages, parse_tree
from harness import BUILD_DIR, FLIP, LIBFLIP, PROGRAMS, Report, facts, run, run_profiled, succeed
from test_compilers import need

INCLUDE = BUILD_DIR / "include"


@pytest.fixture
def program(build):
    return build("regions.c", flags=["-O2", NO_TAIL_CALLS])


def profile_case(program, case, profile, mode="off"):
    result = run_profiled([program, case], profile, env=MODES[mode])
    assert result.returncode == 0, result.stderr
    return result, Report(profile)


def calls_below(report, top):
    return {
        path[path.index(top) :]: node["calls"]
        for path, node in report.nodes()
        if top in path and node["calls"]
    }


def seconds_at(report, *ending):
    return sum(node["total_s"] for path, node in report.nodes() if path[-len(ending) :] == ending)


NESTING = """
    nesting 1
      part0 3
        step 3
          stage 3
            leaf 3
            inner 3
              leaf 6
      part1 3
        step 3
          stage 3
            leaf 3
            inner 3
              leaf 6
      leaf 1
"""


@pytest.mark.parametrize("engine", ["native", "compiler-rt"])
def test_regions_are_nodes_of_the_tree(build, profile, engine):
    program = build("regions.c", flags=["-O2", NO_TAIL_CALLS], engine=None if engine == "native" else engine)
    result = run_profiled([program, "nesting"], profile, env={**MODES["off"], "FLIP_ENGINE": engine})
    assert (result.returncode, flip_messages(result)) == (0, [])
    report = Report(profile)
    assert calls_below(report, "nesting") == parse_tree(NESTING)
    assert (report["inner"]["role"], report["leaf"]["role"]) == ("region", None)


@pytest.mark.parametrize("mode", ["0", "stress"])
def test_counts_are_exact_in_every_tier(program, profile, mode):
    result, report = profile_case(program, "nesting", profile, mode)
    assert [report[name]["calls"] for name in ("part0", "part1", "stage", "inner")] == [3, 3, 6, 6]
    assert flip_messages(result) == []


def test_a_region_outlives_the_function_that_began_it(program, profile):
    _, report = profile_case(program, "wrappers", profile)
    assert calls_below(report, "wrappers") == parse_tree("""
        wrappers 1
          push 3
          outer 3
            push 3
            inner 3
              burn 3
              pop 3
            leaf 3
            pop 3
    """)


def test_a_region_outlives_a_wrapper_without_sleds(program, profile):
    _, report = profile_case(program, "bare_wrappers", profile)
    assert calls_below(report, "bare_wrappers") == {
        ("bare_wrappers",): 1,
        ("bare_wrappers", "outer"): 3,
        ("bare_wrappers", "outer", "inner"): 3,
        ("bare_wrappers", "outer", "inner", "leaf"): 3,
        ("bare_wrappers", "outer", "leaf"): 3,
        ("bare_wrappers", "only sampled"): 3,
    }


def test_samples_find_a_counted_region_whose_opener_has_returned(program, profile):
    _, report = profile_case(program, "wrappers", profile, "0")
    assert seconds_at(report, "wrappers", "outer", "inner", "burn") == report["burn"]["total_s"] > 0


@pytest.mark.parametrize("mode", ["0", "3%"])
def test_time_lies_under_the_region(program, profile, mode):
    _, report = profile_case(program, "sampled", profile, mode)
    assert seconds_at(report, "sampled", "own", "callee", "burn") == report["burn"]["total_s"] > 0.01
    assert report["own"]["self_s"] > 0.01
    assert report["own"]["time"] == ("sampled" if mode == "0" else "measured")


def test_a_hot_region_is_demoted_and_keeps_its_count_and_time(program, profile):
    _, report = profile_case(program, "hot_loop", profile, "3%")
    hot = report["hot"]
    assert (hot["calls"], hot["calls_exact"], hot["tier"], hot["time"]) == (
        500_000,
        True,
        "counted",
        "mixed",
    )
    assert hot["total_s"] > report["hot_loop"]["total_s"] / 2


def test_the_estimate_includes_counted_regions(program, profile):
    _, report = profile_case(program, "empty_regions", profile, "0")
    assert report.json["overhead"]["estimated"] > 0.2


def test_a_phase_reports_its_iterations(program, profile):
    _, report = profile_case(program, "phases", profile)
    phase = report["iteration"]
    times = phase["iterations"]
    assert (phase["role"], phase["calls"], times["count"]) == ("phase", 3, 3)
    assert 0.004 < times["min_s"] < times["mean_s"] < times["max_s"]
    assert times["max_s"] > 0.044
    assert 3 * times["mean_s"] == pytest.approx(phase["total_s"], rel=0.2)


@pytest.mark.parametrize("mode", ["0", "off"])
def test_mismatched_ends_are_reported_once(program, profile, mode):
    result, report = profile_case(program, "mismatches", profile, mode)
    never, forgotten = flip_messages(result)
    assert "'never?[2J' was ended but is not open" in never
    assert "'outer' was ended while 'forgotten' was still open" in forgotten
    assert "was still open" in str(report.json["warnings"])
    assert report["outer"]["calls"] == report["forgotten"]["calls"] == 100
    if mode == "off":
        assert calls_below(report, "mismatches")["mismatches", "leaf"] == 100


@pytest.mark.parametrize("mode", MODES)
def test_longjmp_out_of_regions(program, profile, mode):
    result, report = profile_case(program, "jumps", profile, mode)
    check_flat_memory(result)
    (message,) = flip_messages(result)
    assert "'skipped' began again" in message
    assert report["skipped"]["calls"] == 200_000
    assert {path[-2] for path, _ in report.nodes() if path[-1] == "leaf"} <= {"jumps"}


@pytest.mark.parametrize("mode", ["0", "off"])
def test_deep_recursion(program, profile, mode):
    result, report = profile_case(program, "recursion", profile, mode)
    assert (report["level"]["calls"], flip_messages(result)) == (5000, [])
    assert max(len(path) for path, _ in [*report.nodes(), ((), None)]) < 10


def test_thread_exit_and_fork_inside_regions(program, profile):
    result, report = profile_case(program, "lives", profile)
    assert flip_messages(result) == []
    assert (report["left open"]["calls"], report["forking"]["calls"]) == (3, 1)
    assert calls_below(report, "lives")["lives", "forking", "leaf"] == 2


def test_names_are_text_and_their_number_is_bounded(program, profile):
    result, report = profile_case(program, "names", profile)
    calls = {f["name"]: f["calls"] for f in report.functions if f["role"] == "region"}
    assert (calls["_Z1fv"], calls["f(int)::<x>"], calls["(unnamed region)"]) == (1, 1, 2)
    assert any(name.startswith('a,"b"\n') for name in calls)
    assert (len(calls), calls["(other regions)"]) == (4001, 104)
    (message,) = flip_messages(result)
    assert "4,000 region names" in message


@pytest.mark.parametrize("mode", ["0", "off"])
def test_stop_holds_for_calls_time_and_samples_on_all_threads(program, profile, mode):
    result, report = profile_case(program, "pauses", profile, mode)
    assert facts(result)["recording"] == [1, 0, 1, 0, 1]
    assert report["leaf"]["calls"] == 6000
    assert [f["name"] for f in report.functions if "unseen" in f["name"]] == []
    # Each of the two threads was stopped for 80 ms or more.
    assert report["in_turns"]["total_s"] < 2 * (facts(result)["wall_us"][0] / 1e6 - 0.07)


def test_a_snapshot_survives_sigkill(program, profile):
    assert run_profiled([program, "snapshot"], profile).returncode == -signal.SIGKILL
    report = Report(profile)
    assert (report["leaf"]["calls"], report.json["complete"]) == (1, False)


@pytest.mark.parametrize("flags", [["-fPIE", "-pie"], ["-fno-pic", "-no-pie"], ["-static"]], ids=" ".join)
def test_a_plain_build_runs_alone_and_is_profiled_when_preloaded(build, profile, flags):
    program = build(
        "regions.c", flags=["-O1", f"-I{INCLUDE}", "-Wall", "-Wextra", "-Werror", *flags], sleds=False
    )
    alone = run([program, "mismatches"], cwd=profile.parent)
    assert (alone.returncode, alone.stderr, list(profile.parent.iterdir())) == (0, "", [])
    if "-static" not in flags:
        succeed([program, "sampled"], env={"LD_PRELOAD": LIBFLIP, "FLIP_OUTPUT": profile})
        report = Report(profile)
        assert (report["own"]["calls"], report["callee"]["calls"]) == (1, 1)
        assert seconds_at(report, "own", "callee", "burn") > 0.01


@pytest.mark.parametrize("flags", [["-O0"], ["-O2", "-flto"]], ids=" ".join)
def test_the_header_adds_no_function_under_gcc(profile, flags):
    program = profile.parent / "app"
    other = profile.parent / "other.c"
    other.write_text("#include <flip/flip.h>\n")
    succeed([FLIP, "cc", "gcc", *flags, NO_TAIL_CALLS, PROGRAMS / "regions.c", other, "-o", program])
    _, report = profile_case(program, "nesting", profile)
    assert report["inner"]["calls"] == 6
    assert [f["name"] for f in report.functions if "flip_" in f["name"] and f["calls"]] == []


def test_scoped_regions_end_with_an_exception(build, profile):
    result = run_profiled([build("scoped_regions.cc")], profile, env=MODES["off"])
    assert (result.returncode, flip_messages(result)) == (0, [])
    assert calls_below(Report(profile), "main") == parse_tree("""
        main 1
          attempt 4
            fail 4
              failing 4
                leaf 4
            leaf 4
          leaf 1
    """)


@pytest.mark.parametrize("compiler", ["gfortran", "flang-22"])
def test_fortran(profile, compiler):
    need(compiler)
    directory = profile.parent
    no_inlining = ["-fno-inline"] if compiler == "gfortran" else ["-mllvm", "-inline-threshold=-10000"]
    sources = [INCLUDE / "flip" / "flip.f90", PROGRAMS / "regions.f90"]
    succeed([FLIP, "cc", compiler, "-O2", *no_inlining, *sources, "-o", "app"], cwd=directory)
    assert succeed([directory / "app"]).split() == ["F"]
    result = run_profiled([directory / "app"], profile, env=MODES["off"])
    assert (result.returncode, result.stdout.split(), flip_messages(result)) == (0, ["T"], [])
    report = Report(profile)
    assert calls_below(report, "iteration") == parse_tree("""
        iteration 3
          step_ 3
            step 3
              leaf_ 3
    """)
    assert report["iteration"]["iterations"]["count"] == 3


def test_fortran_module_without_sleds(profile):
    need("gfortran")
    directory = profile.parent
    succeed(["gfortran", "-O0", "-c", INCLUDE / "flip" / "flip.f90"], cwd=directory)
    succeed([FLIP, "cc", "gfortran", "-O0", PROGRAMS / "regions.f90", "flip.o", "-o", "app"], cwd=directory)
    assert run_profiled([directory / "app"], profile, env=MODES["off"]).returncode == 0
    paths = {path[-2:] for path, node in Report(profile).nodes() if node["calls"]}
    assert {path for path in paths if path[-1] in ("iteration", "step")} == {
        ("MAIN__", "iteration"),
        ("step_", "step"),
    }
