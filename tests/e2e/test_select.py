"""`flip select`, from a real run to a filter that works."""

import json
import shutil

import harness
import pytest
import test_mpi

FIXTURE = harness.REPOSITORY / "tests" / "format" / "fixtures" / "version1.flip"


GCC_PLUGIN = {
    "compiler": "scorep gcc",
    "visit_ns": 80,
    "filtered_ns": 0.5,
    "startup_ns": 1000,
    "function_ns": 0,
    "rule_ns": 0,
    "before_inlining": True,
    "skips_inline_functions": True,
    "skips_system_headers": True,
    "filters_at_run_time": True,
    "filters_at_compile_time": True,
}
SOLVE_INT = "_ZN4Grid5SolveEi"


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    """Keeps the user's own calibration out of the tests."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "flip").mkdir()
    return tmp_path / "flip"


def select(*arguments):
    return json.loads(harness.succeed([harness.FLIP, "select", *arguments, "--format", "json"]))


@pytest.fixture(scope="module")
def recorded(build, tmp_path_factory):
    profile = tmp_path_factory.mktemp("select") / "reported.flip"
    assert harness.run_profiled([build("reported.cc")], profile).returncode == 0
    return profile


def test_prediction_follows_from_the_counts(recorded):
    summary = select(recorded, "--target", "1%", "--tool", "scorep", "--cost-ns", "1000")
    report = harness.Report(recorded)
    assert "_ZN4Grid5SolveEi" in summary["selected"]
    assert "tiny" not in summary["selected"]
    cost_s = sum(report[symbol]["calls"] for symbol in summary["selected"]) * 1000e-9
    assert summary["predicted_overhead"] == pytest.approx(cost_s / report.json["overhead"]["program_cpu_s"])
    assert summary["predicted_overhead"] <= 0.01
    assert 0.5 < summary["coverage"] <= 1


def test_filter_lets_in_exactly_the_selected_functions(build, recorded, profile):
    rules = profile.parent / "app.filter"
    summary = select(recorded, "--target", "1%", "--cost-ns", "1000", "-o", rules)
    result = harness.run_profiled([build("reported.cc")], profile, env={"FLIP_FILTER": rules})
    assert (result.returncode, result.stderr) == (0, "")
    calls = harness.Report(profile).calls()
    assert sorted(calls) == summary["selected"]
    assert sum(calls.values()) == summary["calls"]


def test_evaluation_of_its_own_filter_gives_the_same_figures(recorded, tmp_path):
    chosen = select(recorded, "--target", "25%", "-o", tmp_path / "app.filter")
    evaluated = select(recorded, "--evaluate", tmp_path / "app.filter")
    for field in ("selected", "predicted_overhead", "coverage", "visits", "filtered_visits", "rules"):
        assert evaluated[field] == chosen[field]


def test_evaluation_sizes_the_trace(recorded, tmp_path):
    rules = tmp_path / "mine.filter"
    rules.write_text("SCOREP_REGION_NAMES_BEGIN\r\n\tEXCLUDE nap Grid::Grid*\r\nSCOREP_REGION_NAMES_END\r\n")
    summary = select(recorded, "--evaluate", rules, "--target", "1%", "--cost-ns", "100")
    assert (summary["visits"], summary["filtered_visits"], summary["gaps"]) == (1_000_013, 2, 1)
    assert summary["trace_bytes"] == 24 * 1_000_013
    assert "exceeds the target" in " ".join(summary["warnings"])
    assert "SCOREP_TOTAL_MEMORY=25M" in harness.flip("select", recorded, "--evaluate", rules).stdout
    rules.write_text("SCOREP_FILE_NAMES_BEGIN EXCLUDE */reported.cc SCOREP_FILE_NAMES_END")
    assert select(recorded, "--evaluate", rules)["selected"] == []


@pytest.mark.parametrize(
    ("rules", "options", "caveat"),
    [
        ("EXCLUDE *Grid::Solve* MANGLED _ZN4GridC2Ev", [], None),
        ("EXCLUDE *Grid::Solve* Grid::Grid*", ["--tool", "scorep-compile"], None),
        ("EXCLUDE Grid::Solve", [], ":2: the prediction applies 'Grid::Solve' to"),
        ("EXCLUDE Grid::Solve*", ["--tool", "scorep-compile"], ":2: the prediction applies"),
        (f"EXCLUDE {SOLVE_INT}", [], "or use MANGLED names"),
        ("INCLUDE main", [], "start an allow-list with EXCLUDE *"),
        ("EXCLUDE tiny\r", [], "aborts on CRLF"),
        ("EXCLUDE tiny", ["--tool", "tau"], "only Score-P and FLIP read this"),
    ],
)
def test_evaluation_says_where_the_tool_reads_a_filter_otherwise(recorded, tmp_path, rules, options, caveat):
    path = tmp_path / "mine.filter"
    path.write_text(f"SCOREP_REGION_NAMES_BEGIN\n{rules}\nSCOREP_REGION_NAMES_END\n")
    warnings = select(recorded, "--evaluate", path, *options)["warnings"]
    caveats = [warning for warning in warnings if warning.startswith(str(path))]
    assert [caveat in warning for warning in caveats] == ([True] if caveat else [])


def test_an_input_is_not_overwritten(build, tmp_path):
    app = shutil.copy(build("reported.cc"), tmp_path / "app")
    result = harness.flip("select", app, "--strategy", "statements", "-o", app)
    assert "it is an input" in result.stderr
    assert app.read_bytes() == build("reported.cc").read_bytes()


def test_counts_of_code_are_unknown_once_the_binary_is_gone(build, profile):
    app = shutil.copy(build("reported.cc"), profile.parent / "app")
    assert harness.run_profiled([app], profile).returncode == 0
    app.unlink()
    shutil.rmtree(profile / "flip-modules")
    assert "counts no statements" in harness.flip("select", profile, "--strategy", "statements").stderr
    summary = select(profile, "--target", "off", "--drop-query", 'loop_depth("==", 0, %%)')
    assert SOLVE_INT in summary["selected"]
    assert f"{app} is gone" in " ".join(summary["warnings"])


def test_stored_calibration_is_used_and_named(recorded, config):
    stored = config / "scorep.json"
    stored.write_text(json.dumps({**GCC_PLUGIN, "before_inlining": False, "filters_at_compile_time": False}))
    summary = select(recorded, "--target", "5%")
    assert (summary["cost_ns"], summary["costs_from"]) == (80, str(stored))
    cpu_ns = harness.Report(recorded).json["overhead"]["program_cpu_s"] * 1e9
    expected = {
        "recorded": summary["visits"] * 80,
        "filtered": summary["filtered_visits"] / 2,
        "startup": 1000,
    }
    assert summary["overhead_parts"] == pytest.approx({part: ns / cpu_ns for part, ns in expected.items()})
    refused = harness.flip("select", recorded, "--target", "5%", "--tool", "scorep-compile")
    assert "ignores a compile-time filter" in refused.stderr


def test_target_out_of_reach_points_to_the_compile_time_filter():
    summary = select(FIXTURE, "--target", "1%")
    assert not summary["reachable"]
    assert (
        0.01 < summary["least_overhead"] <= summary["predicted_overhead"] <= summary["least_overhead"] + 0.01
    )
    assert "--tool scorep-compile" in " ".join(summary["warnings"])
    compiled = select(FIXTURE, "--target", "1%", "--tool", "scorep-compile")
    assert compiled["reachable"]
    assert compiled["filtered_visits"] == 0
    assert compiled["command"].startswith("scorep --nomemory --instrument-filter=")


def test_why_predicts_what_keeping_does(recorded):
    options = [recorded, "--target", "1%", "--cost-ns", "1000"]
    tiny, main = select(*options, "--why", "tiny", "--why", "main")["why"]
    assert (tiny["selected"], main["selected"]) == (False, True)
    assert "does not fit" in tiny["reason"]
    kept = select(*options, "--keep", "tiny")
    assert tiny["overhead_if_added"] == pytest.approx(kept["predicted_overhead"], rel=1e-4)
    assert "tiny is out" in harness.flip("select", *options, "--why", "tiny").stdout


def test_curve_rises_and_agrees_with_each_target(recorded):
    curve = select(recorded, "--curve", "--cost-ns", "100")["curve"]
    assert [point["coverage"] for point in curve] == sorted(point["coverage"] for point in curve)
    assert all(point["predicted_overhead"] <= point["target"] for point in curve)
    at_one = next(point for point in curve if point["target"] in (0.01, curve[-1]["target"]))
    assert at_one["coverage"] == select(recorded, "--target", "1%", "--cost-ns", "100")["coverage"]
    assert harness.flip("select", recorded, "--curve").stdout.split()[:3] == [
        "target",
        "overhead",
        "coverage",
    ]


def test_queries_come_as_text_or_as_files(recorded, tmp_path):
    query = 'by_name("Grid::Solve", %%)'
    (tmp_path / "solve.capi").write_text(query)
    for given in (query, tmp_path / "solve.capi"):
        selected = select(recorded, "--target", "off", "--drop-query", given)["selected"]
        assert selected == ["_ZN4GridC2Ev", "main", "nap"]
    assert SOLVE_INT in select(recorded, "--target", "0", "--keep-query", query)["selected"]


def test_strategies_are_predicted_like_any_selection(build, recorded):
    summary = select(recorded, "--strategy", "scorep-score")
    assert SOLVE_INT in summary["selected"]
    assert "tiny" not in summary["selected"]
    assert summary["filtered_visits"] == 1_000_001
    assert SOLVE_INT in select(recorded, "--strategy", "hot-spots")["selected"]
    overview = select(build("reported.cc"), "--strategy", "statements")
    assert "main" in overview["selected"]
    assert overview["predicted_overhead"] is None
    assert "PROFILE is required" in harness.flip("select", build("reported.cc"), "--target", "5%").stderr


def test_mpi_calls_are_no_functions_of_the_program(build, profile):
    mpich = test_mpi.installed("mpich", build)
    assert mpich.profile(2, [mpich.build("mpi_life.c")], profile).returncode == 0
    # Each has over 1% of the calls and next to no time, but leads to MPI.
    assert select(profile, "--strategy", "scorep-score")["selected"] == ["finalize", "main", "reduce", "run"]
    nodes = json.loads(harness.succeed([harness.FLIP, "graph", profile]))["_CG"]["nodes"].values()
    assert [node["hasBody"] for node in nodes if node["functionName"] == "MPI_Allreduce"] == [False]


def test_target_holds_on_the_worst_thread_but_not_on_one_that_hardly_ran(build, profile):
    assert harness.run_profiled([build("selected.c"), "threads"], profile).returncode == 0
    options = [profile, "--cost-ns", "1000"]
    everything = select(*options, "--target", "off")
    mean = everything["visits"] * 1e-6 / harness.Report(profile).json["overhead"]["program_cpu_s"]
    assert everything["predicted_overhead"] > 1.5 * mean
    assert everything["worst"]["thread"] in (1, 2)
    summary = select(*options, "--target", f"{125 * mean:.3f}%")
    assert "chatty" not in summary["selected"]
    assert "brief" in summary["selected"]
    assert summary["predicted_overhead"] <= summary["target"]


def profile_with_survey(compiler, source, folder):
    """The arguments that give both profiles to `flip select`."""
    for name, flags in (("app", []), ("survey", ["--survey"])):
        harness.succeed(
            [harness.FLIP, "cc", *flags, compiler, "-O2", "-g", "-pthread", source, "-o", folder / name]
        )
        assert harness.run_profiled([folder / name], folder / f"{name}.flip").returncode == 0
    return [folder / "app.flip", "--survey", folder / "survey.flip"]


def test_inlined_calls_are_charged_high_without_a_survey_and_exactly_with_one(tmp_path, config):
    profile, *survey = profile_with_survey("gcc", harness.PROGRAMS / "selected.c", tmp_path)
    (config / "scorep.json").write_text(json.dumps(GCC_PLUGIN))
    options = [profile, "--target", "off", "--keep", "step"]
    guessed = select(*options)
    assert guessed["estimated"] == ["step"]
    assert "--survey" in " ".join(guessed["warnings"])
    surveyed = select(*options, *survey)
    assert surveyed["selected"] == ["main", "only_inlined", "spin", "step", "stepping"]
    assert (surveyed["visits"], surveyed["estimated"], surveyed["warnings"]) == (100_006, [], [])
    dropped = select(profile, "--target", "off", "--drop", "step", *survey)
    assert dropped["filtered_visits"] == 100_001
    (config / "scorep.json").write_text(json.dumps({**GCC_PLUGIN, "visit_ns": 1e6, "filtered_ns": 1e5}))
    costly = select(profile, "--target", "off", "--drop", "step", *survey)
    assert "keep GCC from inlining" in " ".join(costly["warnings"])


def test_survey_tells_which_functions_the_gcc_plugin_skips(tmp_path):
    source = tmp_path / "sorting.cc"
    source.write_text(
        "#include <algorithm>\n"
        "struct Source { unsigned state; unsigned Next() { return state = state * 69069 + 1; } };\n"
        "template <class T> struct Box { T held; T Get() const { return held; } };\n"
        "static inline unsigned Mix(unsigned bits) { return bits ^ bits >> 7; }\n"
        "unsigned values[100000];\n"
        "int main(int argc, char**) {\n"
        "  Source source{static_cast<unsigned>(argc)};\n"
        "  for (unsigned& value : values) value = Mix(Box<unsigned>{source.Next()}.Get());\n"
        "  std::sort(values, values + 100000);\n"
        "}\n"
    )
    summary = select(*profile_with_survey("g++", source, tmp_path), "--target", "off")
    assert (summary["selected"], summary["visits"], summary["filtered_visits"]) == (["main"], 1, 0)


def write_filter(recorded, tool, path):
    options = ["--target", "1%", "--cost-ns", "1000", "--drop", "Grid::Solve(double)"]
    summary = select(recorded, *options, "--tool", tool, "-o", path)
    assert SOLVE_INT in summary["selected"]
    return summary


@pytest.mark.parametrize("tool", ["flip", "tau"])
def test_flip_reads_the_filter(build, recorded, profile, tool):
    rules = profile.parent / "it's a filter"
    summary = write_filter(recorded, tool, rules)
    assert harness.run_profiled([build("reported.cc")], profile, env={"FLIP_FILTER": rules}).stderr == ""
    assert sorted(harness.Report(profile).calls()) == summary["selected"]


def test_clang_gives_sleds_to_the_listed_functions_only(build, recorded, profile):
    rules = profile.parent / "xray.txt"
    summary = write_filter(recorded, "xray", rules)
    program = build("reported.cc", flags=["-O2", f"-fxray-attr-list={rules}"])
    assert harness.run_profiled([program], profile).returncode == 0
    assert sorted(harness.Report(profile).calls()) == summary["selected"]


@pytest.mark.skipif(not shutil.which("uftrace"), reason="uftrace is not installed")
def test_printed_command_makes_uftrace_record_the_predicted_visits(recorded, tmp_path):
    summary = write_filter(recorded, "uftrace", tmp_path / "it's a filter")
    harness.succeed(["bash", "-c", summary["command"]], cwd=tmp_path)
    table = harness.succeed(["uftrace", "report", "--demangle=no", "--no-event", "-f", "call"], cwd=tmp_path)
    calls = {symbol: int(count) for count, symbol in map(str.split, table.splitlines()[2:])}
    assert sorted(calls) == summary["selected"]
    assert sum(calls.values()) == summary["visits"]


def test_cheaper_calls_buy_more_functions():
    flux = "_Z4fluxRK4Gridii"
    assert flux not in select(FIXTURE, "--target", "5")["selected"]
    assert flux in select(FIXTURE, "--target", "5", "--cost-ns", "0.5ns")["selected"]


def test_without_a_file_stdout_holds_only_the_filter():
    result = harness.flip("select", FIXTURE, "--target", "5 %")
    assert result.returncode == 0
    rules = [line.strip() for line in result.stdout.splitlines() if not line.startswith("#")]
    assert rules[:2] == ["SCOREP_REGION_NAMES_BEGIN", "EXCLUDE *"]
    assert rules[-1] == "SCOREP_REGION_NAMES_END"
    for words in ("incomplete", "cannot be selected", "100 ns a call, the default"):
        assert words in result.stderr


def test_cost_of_excluded_calls_is_warned_about_if_it_breaks_the_target():
    def warnings(target):
        return " ".join(select(FIXTURE, "--target", target)["warnings"])

    assert "that the filter excludes would add" in warnings("1%")
    assert "that the filter excludes" not in warnings("off")


def test_empty_selection_is_warned_about():
    assert "excludes every function" in harness.flip("select", FIXTURE, "--target", "0").stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--target"),
        (["--target", "5%", "--why", "nothing"], "'nothing' matches no function"),
        (["--target", "5%", "--keep-query", "by_name(%%"], "--keep-query:1:"),
        (["--target", "5%", "--keep-query", "%hot"], "--keep-query:1:1: no set is named"),
        (["--target", "5%", "--keep-query", "absent.capi"], "absent.capi"),
        (["--target", "5%", "--calibration", "absent.json"], "absent.json"),
        (["--target", "5%", "--survey", FIXTURE, "--survey", FIXTURE], "once for each"),
        (["--evaluate", "a.filter", "-o", "b.filter"], "--evaluate"),
        (["--target", "0.05"], "--target"),
        (["--target", "5%", "--tool", "gprof"], "gprof"),
        (["--target", "5%", "--cost-ns", "0"], "--cost-ns"),
        (["--target", "5%", "--cost-ns", "nan"], "--cost-ns"),
        (["--target", "5%", "--cost-ns", "1us"], "number of nanoseconds"),
        (["--target", "5%", "-o", "/dev/full"], "No space left"),
    ],
)
def test_bad_option_is_refused(options, message):
    result = harness.flip("select", FIXTURE, *options)
    assert result.returncode > 0
    assert result.stdout == ""
    assert message in result.stderr
