"""The Python package: its tables against the commands' JSON, and regions in a profiled interpreter."""

import html
import json
import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from checks import PAGE_FAULT_EVENT, skip_unless_counted
from harness import BUILD_DIR, FLIP, PROGRAMS, REPOSITORY, Report, run, run_profiled, succeed
from test_metrics import FAULTS, FLAGS, count
from test_mpi import installed

PACKAGES = BUILD_DIR / "python"
if not (PACKAGES / "flip" / f"_native{sysconfig.get_config_var('EXT_SUFFIX')}").exists():
    pytest.skip(f"FLIP was built without pybind11, or not for {sys.executable}", allow_module_level=True)
pd = pytest.importorskip("pandas")
sys.path.insert(0, str(PACKAGES))

import flip  # noqa: E402

FIXTURES = REPOSITORY / "tests" / "format" / "fixtures"
SERIAL = FIXTURES / "version1.flip"
JOB = FIXTURES / "job.flip"


def command_json(*arguments):
    return json.loads(succeed([FLIP, *arguments, "--format", "json"]))


def assert_same(table, rows, but=()):
    """Each field of the rows is in the table, and null is NA."""
    assert len(table) == len(rows) > 0
    for number, row in enumerate(rows):
        pending = [(key, value) for key, value in row.items() if key not in but]
        for key, value in pending:
            if isinstance(value, dict):
                pending.extend((f"{key}.{inner}", part) for inner, part in value.items())
            elif value is None:
                assert key not in table or table[key][number] is pd.NA, (key, row)
            else:
                assert table[key][number] == value, (key, row)


@pytest.mark.parametrize("path", [SERIAL, JOB], ids=["serial", "job"])
def test_tables_hold_what_the_report_does(path):
    profile, report = flip.load(path), command_json("report", path, "--tree")
    assert_same(profile.functions, report["functions"])
    assert profile.summary["overhead"] == report["overhead"]
    assert profile.complete == report["complete"]

    def preorder(nodes, callers=()):
        for node in nodes:
            yield (*callers, node["name"]), node
            yield from preorder(node["children"], (*callers, node["name"]))

    paths, nodes = zip(*preorder(report["tree"]), strict=True)
    assert_same(profile.nodes, nodes, but=["children"])
    walked = [node for root in profile.tree for node in root.walk()]
    assert [(node.path, node.calls, node.total_s) for node in walked] == [
        (path, node["calls"], node["total_s"]) for path, node in zip(paths, nodes, strict=True)
    ]
    joined = profile.nodes.dropna(subset="function").join(profile.functions["name"], "function", rsuffix="2")
    assert len(joined) > 3 and (joined["name"] == joined["name2"]).all()


def test_what_is_unknown_is_na_and_counts_stay_whole():
    profile = flip.load(str(SERIAL))
    functions = profile.functions.set_index("name")
    assert functions.calls["exp"] is pd.NA
    assert functions.line.isna().all()
    assert (functions.calls.dtype, functions.calls["refine"]) == ("Int64", 20475)
    assert profile.ranks.empty and profile.ranks.bytes_sent.dtype == "Int64"
    assert profile.mpi_calls.empty and profile.messages.empty and profile.counters.empty
    assert "incomplete" in repr(profile)


def test_callers_ranks_and_messages():
    profile, report = flip.load(JOB), command_json("report", JOB, "--mpi")
    assert_same(profile.ranks, report["per_rank"])
    assert_same(profile.mpi_calls, report["mpi"]["functions"])
    assert_same(profile.messages, report["mpi"]["peers"])
    assert_same(flip.load(JOB, rank=1).functions, command_json("report", JOB, "--rank", 1)["functions"])
    assert_same(flip.load(JOB, thread=0).functions, command_json("report", JOB, "--thread", 0)["functions"])
    edges = command_json("report", SERIAL, "--callers", "flux", "--callees", "flux")
    assert_same(flip.load(SERIAL).callers("flux"), edges["callers"])
    assert_same(flip.load(SERIAL).callees("flux"), edges["callees"])


@pytest.mark.filterwarnings("ignore::UserWarning")  # A loaded machine may leave gaps in the trace.
def test_waits(build, profile):
    mpi = installed("openmpi", build)
    assert mpi.profile(3, [mpi.build("waits.c")], profile, {"FLIP_TRACE": 1}).returncode == 0
    assert_same(flip.load(profile).waits, command_json("waits", profile)["waits"])


def test_counters(build, profile):
    skip_unless_counted(PAGE_FAULT_EVENT)
    environment = {"FLIP_METRICS": "perf::PAGE-FAULTS", "FLIP_OVERHEAD_TARGET": "off"}
    run_profiled([build("echo.c")], profile, env=environment)
    loaded, report = flip.load(profile), command_json("report", profile, "--counters")
    assert_same(loaded.counters, report["functions"])
    assert list(loaded.metrics.total) == list(report["run"]["total"].values())
    assert loaded.usage == report["usage"]


def test_python_has_the_shares_of_call_paths(build, profile):
    skip_unless_counted(PAGE_FAULT_EVENT)
    program = build("metric_shares.c", flags=FLAGS)
    _, counters = count(program, "interleaves", profile, target="0")
    nodes = flip.load(profile).node_counters
    pokes = nodes[nodes.name == "poke"]
    assert sorted(nodes.name[pokes.parent]) == ["left", "right"]
    assert pokes[f"self.{FAULTS}"].sum() == pytest.approx(counters["poke"]["self"][FAULTS], abs=1)
    assert (pokes[f"self_error.{FAULTS}"] > 0).all()


def test_a_tree_deeper_than_python_can_recurse(build, profile, tmp_path):
    source = tmp_path / "deep.c"
    lines = [f"int f{n}(void) {{ return {f'f{n - 1}()' if n else 0}; }}" for n in range(1000)]
    source.write_text("\n".join([*lines, "int main(void) { return f999(); }"]))
    run_profiled([build(source, flags=["-O0"])], profile, env={"FLIP_OVERHEAD_TARGET": "off"})
    main = next(root for root in flip.load(profile).tree if root.name == "main")
    assert len(next(node for node in main.walk() if node.name == "f0").path) == 1001


def test_a_path_that_is_not_utf8(tmp_path):
    path = tmp_path / os.fsdecode(b"\xff.flip")
    with pytest.raises(flip.Error, match=r"\\xff\.flip"):
        flip.load(path)
    shutil.copytree(SERIAL, path)
    assert len(flip.load(path).functions) == len(flip.load(SERIAL).functions)


def test_a_name_that_is_not_utf8(build, profile):
    name = os.fsdecode(b"gr\xf6\xdfe")
    run_profiled([build("named_regions.c"), name], profile, env={"FLIP_OVERHEAD_TARGET": "off"})
    loaded = flip.load(profile)
    (shown,) = loaded.functions.dropna(subset="role")["name"]
    assert shown != name
    assert list(loaded.callers(name)["name"]) == list(loaded.callers(shown)["name"]) == ["main"]


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: flip.load(__file__), flip.Error, "test_python.py"),
        (lambda: flip.load(JOB, rank=99), flip.Error, "rank 99"),
        (lambda: flip.load(JOB, rank=-1), flip.Error, "count from 0"),
        (lambda: flip.load(JOB).waits, flip.Error, "--trace"),
        (lambda: flip.load(SERIAL).callers("nobody"), flip.Error, "nobody"),
        (lambda: flip.select(SERIAL, "5%", tool="gprof"), flip.Error, "choose from scorep"),
        (lambda: flip.select(SERIAL, "5%", strategy="luck"), flip.Error, "choose from best"),
        (lambda: flip.select(SERIAL, 0.05), TypeError, '"5%"'),
        (lambda: flip.select(flip.load(JOB, rank=0), "5%"), flip.Error, "whole profiles"),
        (lambda: flip.diff(SERIAL, SERIAL, fail_above="much"), flip.Error, "percentage"),
        (lambda: flip.region(7), TypeError, "str"),
        (lambda: flip.region("lazy")(lambda: (yield)), TypeError, "yield"),
    ],
)
def test_mistakes_are_named(call, error, text):
    with pytest.raises(error, match=text):
        call()


def test_selection_is_that_of_the_command(build, profile, capfd):
    run_profiled([build("reported.cc")], profile)
    output = profile.with_name("app.filter")
    options = ["--target", "5%", "--cost-ns", 100, "--drop", "nap", "--why", "tiny", "--curve", "-o", output]
    expected = command_json("select", profile, *options)
    written = output.read_text()
    output.unlink()
    selection = flip.select(
        flip.load(profile), "5%", cost_ns=100, drop="nap", why=["tiny"], curve=True, output=output
    )
    assert selection.summary == expected
    assert selection.filter == output.read_text() == written
    assert "main" in selection.selected and not any("nap" in symbol for symbol in selection.selected)
    assert_same(selection.curve, expected["curve"])
    assert "Predicted overhead" in repr(selection)
    long_calls = flip.select(profile, min_duration="10ms")
    assert long_calls.summary == command_json("select", profile, "--min-duration", "10ms")
    assert capfd.readouterr() == ("", "")


def test_diff_is_that_of_the_command(build, tmp_path):
    runs = [tmp_path / "before.flip", tmp_path / "after.flip"]
    source = tmp_path / "calls.c"
    source.write_text("void f(void) {}\nint main(int n, char** w) { for (n *= 100; n > 0; --n) f(); }")
    for words, path in enumerate(runs):
        run_profiled([build(source, flags=["-O0"]), *["more"] * words], path)
    expected = json.loads(
        run([FLIP, "diff", *runs, "--fail-above", "5%", "--gate", "calls", "--format", "json"]).stdout
    )
    diff = flip.diff(flip.load(runs[0]), runs[1], fail_above="5%", gate="calls")
    assert_same(diff.functions, expected["functions"])
    assert diff.fails
    assert list(diff.changed.set_index("name").loc["f", ["calls.before", "calls.after"]]) == [100, 200]
    assert not flip.diff(*runs, fail_above="5%", gate="calls", ignore="f").fails
    assert diff.flame_graph() == page_in(diff._repr_html_())


def page_in(cell):
    frame = re.fullmatch(r'<iframe [^<>]*sandbox="allow-scripts"[^<>]*srcdoc="([^"<>]*)"></iframe>', cell)
    return html.unescape(frame[1])


def regions(way, profile, *paths, target="off"):
    """Runs the script with and without FLIP, which must make no difference to it."""
    command = [sys.executable, PROGRAMS / "python_regions.py", way]
    environment = {"PYTHONPATH": os.pathsep.join(map(str, [PACKAGES, *paths]))}
    plain = run(command, env=environment, cwd=profile.parent)
    assert plain.stderr == "" and not any(profile.parent.iterdir())
    profiled = run_profiled(command, profile, env={**environment, "FLIP_OVERHEAD_TARGET": target})
    assert [line for line in profiled.stderr.splitlines() if "no sleds itself" not in line] == []
    assert plain.returncode == profiled.returncode
    return plain.stdout, profiled.stdout


def counted_paths(profile):
    """The interpreter is one frame, above all else."""
    nodes = [(path, node["calls"]) for path, node in Report(profile).nodes() if node["calls"]]
    assert {path[0] for path, _ in nodes} == {"PyEval_EvalCode"}
    return {path[1:]: calls for path, calls in nodes}


def test_regions_nest_and_reach_the_notebook(profile):
    assert regions("nested", profile) == ("caught\n" * 3,) * 2
    name = "</script> größe"
    paths = {("step",): 3, ("step", name): 3, ("step", "fails"): 3, ("not text \\udc80",): 1}
    assert counted_paths(profile) == paths
    loaded = flip.load(profile)
    functions = loaded.functions.set_index("name")
    assert functions["iterations.count"]["step"] == 3
    (node,) = loaded.nodes[loaded.nodes["name"] == name].itertuples()
    assert node.calls == 3 and node.total_s > 0.05
    data = re.search(
        r'<script id="data" type="application/json">(.*?)</script>', page_in(loaded._repr_html_()), re.S
    )
    assert name in json.loads(data[1])["tree"]["names"]


@pytest.mark.parametrize("target", ["off", "0"])
def test_recursive_regions_are_no_mistake(profile, target):
    assert regions("recursive", profile, target=target) == ("55 fibonacci\n",) * 2
    assert Report(profile).calls() == {"outer": 1, "level": 300, "fibonacci": 177}
    if target == "off":
        assert all(path[0] == "outer" for path in counted_paths(profile))


def test_regions_in_threads_and_children(profile):
    assert regions("parallel", profile) == ("0\n",) * 2
    assert Report(profile).calls() == {"work": 4, "parent": 1}


def test_stop_start_and_snapshot(profile):
    assert regions("controlled", profile) == ("[False, False]\n", "[False, True]\n")
    assert Report(profile).calls() == {"seen": 1}


def test_functions_with_sleds_lie_below_regions(build, profile):
    flags = ["-O2", "-fno-optimize-sibling-calls", "-shared", "-fPIC", f"-I{sysconfig.get_path('include')}"]
    extension: Path = build("python_extension.c", flags=flags, name="extension.so")
    assert regions("extended", profile, extension.parent) == ("1000\n",) * 2
    assert counted_paths(profile) == {
        ("before",): 1,
        ("before", "PyInit_extension"): 1,
        ("native",): 1,
        ("native", "work"): 1,
        ("native", "work", "leaf"): 1000,
    }
    # Samples of the call back into the interpreter, too.
    paths = [path for path, _ in Report(profile).nodes()]
    assert [path for path in paths if path[-1] == "native"] == [("PyEval_EvalCode", "native")]
