"""`flip calibrate`, and the way from it through `flip select` to a run under the tool."""

import json
import re
import shutil

import harness
import pytest

KNOWN_VISIT_NS = 2000
KNOWN_FILTERED_NS = 50
HOOKS = {
    "after": [harness.CLANG, "-finstrument-functions-after-inlining"],
    "before": ["gcc", "-finstrument-functions"],
}
INTERPRETER = harness.PROGRAMS / "interpreter.c"


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return tmp_path / "config" / "flip"


def known_tool(build, inlining):
    library = build("known_tool.c", flags=["-O2", "-shared", "-fPIC"], name="libknown.so", sleds=False)
    return [*HOOKS[inlining], "-rdynamic", "-Wl,--no-as-needed", library]


def calibrate(*arguments, **options):
    return harness.succeed([harness.FLIP, "calibrate", *arguments], **options)


def profile_of(compiler, folder, *options):
    name = "survey" if options else "sleds"
    harness.succeed([harness.FLIP, "cc", *options, compiler, "-O2", "-g", INTERPRETER, "-o", folder / name])
    assert harness.run_profiled([folder / name], folder / f"{name}.flip").returncode == 0
    return folder / f"{name}.flip"


def select_for(compiler, costs, folder):
    inputs = [profile_of(compiler, folder)]
    if costs["before_inlining"]:
        inputs += ["--survey", profile_of(compiler, folder, "--survey")]
    options = ["--target", "off", "--drop", "tiny", "--drop", "step", "--allow-gaps", "-o", folder / "filter"]
    return json.loads(harness.succeed([harness.FLIP, "select", *inputs, *options, "--format", "json"]))


@pytest.mark.parametrize("inlining", HOOKS)
def test_a_tool_of_known_cost_records_what_was_predicted(build, tmp_path, config, inlining):
    tool = known_tool(build, inlining)
    costs = json.loads(calibrate("--format", "json", *tool))
    assert costs["visit_ns"] == KNOWN_VISIT_NS
    # A tight loop flatters a filtered visit, so a fifth is added.
    assert costs["filtered_ns"] == pytest.approx(1.2 * KNOWN_FILTERED_NS)
    assert costs["before_inlining"] == (inlining == "before")
    assert (costs["filters_at_run_time"], costs["filters_at_compile_time"]) == (True, False)
    assert not costs["skips_inline_functions"] and not costs["skips_system_headers"]

    summary = select_for(tool[0], costs, tmp_path)
    assert (summary["costs_from"], summary["cost_ns"]) == (str(config / "scorep.json"), costs["visit_ns"])
    # The longjmp skips the exits of `evaluate` and `fail`, which the tool would not survive.
    assert summary["selected"] == ["heavy", "main", "medium", "protect"]
    assert summary["filtered_visits"] == 1_000_150 + (10_000_000 if inlining == "before" else 0)
    harness.succeed([*tool, "-O2", INTERPRETER, "-o", tmp_path / "hooked"])
    result = harness.run([tmp_path / "hooked"], env={"SCOREP_FILTERING_FILE": tmp_path / "filter"})
    assert result.returncode == 0
    assert harness.facts(result)["visits"] == [summary["visits"]]


def test_keeping_what_a_longjmp_leaves_gets_a_warning(tmp_path):
    profile = profile_of(harness.CLANG, tmp_path)
    assert (
        "a longjmp may skip its exit"
        in harness.flip("select", profile, "--target", "5%", "--why", "fail").stdout
    )
    result = harness.flip("select", profile, "--target", "5%", "--keep", "evaluate")
    assert result.returncode == 0
    assert "INCLUDE MANGLED evaluate" in result.stdout
    assert "The tool may abort with this filter" in result.stderr


def test_reading_debug_information_gets_a_warning_only_with_clang(build, profile):
    assert harness.run_profiled([build("templates.cc")], profile).returncode == 0
    assert "-Wl,--strip-debug" in harness.flip("select", profile, "--target", "5%").stderr
    assert (
        "strip-debug"
        not in harness.flip("select", profile, "--target", "5%", "--tool", "scorep-compile").stderr
    )


def test_a_survey_tells_which_templates_are_declared_inline(tmp_path):
    (tmp_path / "app.cc").write_text(
        "volatile int sum;\n"
        "template <class T> [[gnu::noinline]] inline void Declared(T x) { sum = x; }\n"
        "template <class T> [[gnu::noinline]] void Plain(T x) { sum = x + 1; }\n"
        "int main(int count, char**) { Declared(count); Plain(count); }\n"
    )
    for name, options in {"app": [], "survey": ["--survey"]}.items():
        harness.succeed(
            [harness.FLIP, "cc", *options, "g++", "-O2", "-g", "app.cc", "-o", name], cwd=tmp_path
        )
        assert harness.run_profiled([tmp_path / name], tmp_path / f"{name}.flip").returncode == 0
    result = harness.flip("select", "app.flip", "--survey", "survey.flip", "--target", "off", cwd=tmp_path)
    assert "Plain" in result.stdout
    assert "Declared" not in result.stdout


def test_real_scorep_records_what_was_predicted(tmp_path):
    if not shutil.which("scorep"):
        pytest.skip("there is no scorep on PATH")
    compiler = harness.CLANG if "clang" in harness.succeed(["scorep-config", "--cc"]) else "gcc"
    earlier = tmp_path / "earlier" / "profile.cubex"
    earlier.parent.mkdir()
    earlier.write_text("the user's results")
    settings = {"SCOREP_EXPERIMENT_DIRECTORY": earlier.parent}
    costs = json.loads(calibrate("--format", "json", "scorep", compiler, env=settings, cwd=tmp_path))
    assert earlier.read_text() == "the user's results"
    for field in (
        "before_inlining",
        "skips_inline_functions",
        "skips_system_headers",
        "filters_at_compile_time",
    ):
        assert costs[field] == (compiler == "gcc")

    summary = select_for(compiler, costs, tmp_path)
    harness.succeed(["scorep", compiler, "-O2", INTERPRETER, "-o", "hooked"], cwd=tmp_path)
    settings = {"SCOREP_EXPERIMENT_DIRECTORY": "results", "SCOREP_FILTERING_FILE": "filter"}
    harness.succeed(["./hooked"], env=settings, cwd=tmp_path)
    table = harness.succeed(["scorep-score", tmp_path / "results" / "profile.cubex"])
    assert re.search(r"USR +[\d,]+ +([\d,]+)", table)[1] == str(summary["visits"])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["no-such-tool", "gcc"], "cannot run no-such-tool: it is not on PATH"),
        (["gcc", "--no-such-option"], "does not build a C program (gcc: error: unrecognized"),
        (["true"], "does not build a C program"),
        (["gcc"], "does not instrument; put the tool in front of the compiler"),
    ],
)
def test_a_wrong_command_is_explained_and_keeps_the_stored_costs(config, tmp_path, command, message):
    config.mkdir(parents=True)
    (config / "scorep.json").write_text("earlier")
    (tmp_path / "temporary").mkdir()
    result = harness.flip("calibrate", *command, env={"TMPDIR": tmp_path / "temporary"})
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert (config / "scorep.json").read_text() == "earlier"
    assert not any((tmp_path / "temporary").iterdir())
