"""flip graph: call graphs from binaries, from profiles and from MetaCG files."""

import functools
import json
import shutil
import sys
from xml.etree import ElementTree

import pytest
from harness import CLANG, FLIP, PROGRAMS, REPOSITORY, flip, run_profiled, succeed

sys.path.insert(0, str(REPOSITORY / "bench"))

from flip_bench.graph import CALLGRIND, callgrind_edges, missing_edges  # noqa: E402

KINDS = ("direct", "tail", "possible", "observed", "inlined")
SAMPLES = REPOSITORY.parent / "shared/samples/metacg"
CLANGXX = [CLANG, "--driver-mode=g++"]
BUILDS = {
    "clang": [FLIP, "cc", *CLANGXX, "-g"],
    "clang-fixed": [*CLANGXX, "-gline-tables-only", "-fno-pic", "-no-pie", "-fno-rtti", "-fno-plt"],
    "gcc": [FLIP, "cc", "g++", "-g", "-fcf-protection", "-Wl,-z,ibtplt"],
    "gcc-packed": ["g++", "-g1", "-fno-plt", "-Wl,-z,pack-relative-relocs"],
}


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"{tool} is not installed")


class Graph:
    def __init__(self, *arguments):
        self.nodes = json.loads(succeed([FLIP, "graph", *arguments]))["_CG"]["nodes"]
        self.names = {node["functionName"] for node in self.nodes.values()}

    def __getitem__(self, name):
        (node,) = [node for node in self.nodes.values() if node["functionName"] == name]
        return {**node, **node["meta"], **node["meta"]["flip"]}

    def calls(self, name):
        """The kinds of each call, by callee."""
        node = self[name]
        return {
            self.nodes[callee]["functionName"]: {kind for kind in KINDS if callee in node.get(kind, [])}
            for callee in node["callees"]
        }


def refusal(*arguments):
    result = flip("graph", *arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1), result
    return result.stderr


@pytest.fixture(scope="module")
def library(build):
    return build("graph_library.c", flags=["-O2", "-shared", "-fPIC"], name="libgraph.so")


@pytest.fixture(scope="module")
def program(library, tmp_path_factory):
    @functools.cache
    def built(name):
        path = tmp_path_factory.mktemp(name) / "app"
        succeed([*BUILDS[name], "-O2", PROGRAMS / "graph_program.cc", library, "-o", path])
        return path

    return built


@pytest.fixture(scope="module")
def recorded(program, tmp_path_factory):
    profile = tmp_path_factory.mktemp("recorded") / "app.flip"
    assert run_profiled([program("clang")], profile, env={"FLIP_OVERHEAD_TARGET": "off"}).returncode == 0
    return profile


@pytest.mark.parametrize("name", BUILDS)
def test_each_call_has_its_kind(program, name):
    graph = Graph(program(name))
    assert graph.calls("calls_jumper") == {"jumps": {"direct"}}
    assert graph.calls("jumps") == {"leaf": {"tail"}}
    assert graph.calls("switches") == {"leaf": {"direct"}}
    assert graph.calls("sorts") == {"qsort": {"direct"}, "compares": {"possible"}}
    assert graph.calls("has_cold_part") == {"complains": {"direct"}, "leaf": {"direct"}}
    assert not [name for name in graph.names if ".cold" in name]

    assert graph.calls("_Z7Measurev") == {
        "_ZN6Square4AreaEv": {"possible"},
        "_ZN6Circle4AreaEv": {"possible"},
    }
    either = {f"_ZN6{shape}{method}Ev" for shape in ("Square", "Circle") for method in ("7Corners", "5Faces")}
    assert graph.calls("_Z6Eitherb").keys() == either
    dispatched = graph.calls("dispatches")
    assert dispatched["in_table"] == dispatched["stored"] == {"possible"}
    assert not dispatched.keys() & {"leaf", "main", "_ZN6Square4AreaEv"}
    assert graph["dispatches"]["containsPointerCall"] and not graph["switches"]["containsPointerCall"]

    assert graph.calls("main")["library_entry"] == {"direct"}
    assert graph.calls("library_entry") == {"namesake": {"direct"}}
    assert not graph["qsort"]["hasBody"] and "numStatements" not in graph["qsort"]


@pytest.mark.parametrize("name", BUILDS)
def test_nodes_describe_their_code(program, name):
    graph = Graph(program(name))
    nested = graph["nested"]
    sizes = {line.split()[-1]: line.split()[1] for line in succeed(["nm", "-S", program(name)]).splitlines()}
    assert nested["bytes"] == int(sizes["nested"], 16)
    assert graph["has_cold_part"]["bytes"] == sum(
        int(v, 16) for k, v in sizes.items() if "has_cold_part" in k
    )
    assert (nested["loops"], nested["loopDepth"], nested["numOperations"]["numberOfFloatOps"]) == (3, 2, 2)
    assert graph["has_cold_part"]["loops"] == graph["switches"]["loops"] == 0
    assert nested["origin"] == str(PROGRAMS / "graph_program.cc")
    assert nested["hasSleds"] == (FLIP in BUILDS[name])

    assert nested["inlinedAnywhere"] is False
    assert graph["_Z4Bothi"]["inlinedAnywhere"] is True
    assert [graph.nodes[host]["functionName"] for host in graph["_Z4Bothi"]["inlinedInto"]] == ["inlines"]
    assert graph["_Z4Bothi"]["isInlined"] is False
    assert graph["_Z14DeclaredInlinei"]["isInlined"] is True
    if "-gline-tables-only" not in BUILDS[name]:
        assert graph.calls("inlines")["_Z8Vanishesi"] == {"inlined"}
        assert not graph["_Z8Vanishesi"]["hasBody"]
        assert "_Z8Vanishesi" not in Graph(program(name), "--no-inlined").names


@pytest.mark.parametrize("name", BUILDS)
def test_stripping_loses_names_but_no_call(program, name, tmp_path):
    stripped = tmp_path / "app"
    succeed(["strip", program(name), "-o", stripped])
    named, bare = Graph(program(name)), Graph(stripped)

    def bare_name(name):
        return f"app+{named[name]['address']:#x}" if named[name]["hasBody"] else name

    for caller in ("jumps", "has_cold_part", "sorts"):
        expected = {bare_name(callee): kinds for callee, kinds in named.calls(caller).items()}
        assert bare.calls(bare_name(caller)) == expected
        assert bare[bare_name(caller)]["bytes"] == named[caller]["bytes"]
    assert bare.calls(bare_name("_Z7Measurev")).keys() >= set(map(bare_name, named.calls("_Z7Measurev")))
    assert bare[bare_name("_Z4Bothi")]["inlinedAnywhere"] is None
    assert "has no debug information" in flip("graph", stripped).stderr


def test_a_separate_debug_file_is_used(program, tmp_path):
    succeed(["objcopy", "--only-keep-debug", program("clang"), tmp_path / "app.debug"])
    succeed(["strip", program("clang"), "-o", tmp_path / "app"])
    assert Graph(tmp_path / "app").nodes == Graph(program("clang")).nodes


@needs("valgrind")
@pytest.mark.parametrize("name", ["clang-fixed", "gcc"])
def test_the_graph_has_every_edge_that_callgrind_sees(program, name, tmp_path):
    app = tmp_path / "app"
    succeed(["objcopy", "--strip-debug", program(name), app])
    succeed([*CALLGRIND, app], cwd=tmp_path)
    edges = callgrind_edges(tmp_path / "callgrind.out", app)
    assert {("jumps", "leaf"), ("dispatches", "stored"), ("_Z7Measurev", "_ZN6Circle4AreaEv")} <= edges
    succeed([FLIP, "graph", app, "-o", tmp_path / "all.json"])
    assert missing_edges(tmp_path / "all.json", edges) == set()
    succeed([FLIP, "graph", app, "--no-possible", "-o", tmp_path / "certain.json"])
    assert ("dispatches", "stored") in missing_edges(tmp_path / "certain.json", edges)


def test_libraries_without_sleds_are_scanned_on_request(build, program, tmp_path):
    plain = build("graph_library.c", flags=["-O2", "-shared", "-fPIC"], name="libplain.so", sleds=False)
    assert Graph(plain)["namesake"]["hasBody"]
    with_plug_in = Graph(program("clang"), "--library", plain)
    assert [node["functionName"] for node in with_plug_in.nodes.values()].count("namesake") == 2
    assert "libgraph.so, " in refusal(program("clang"), "--library", "absent")

    main = tmp_path / "main.c"
    main.write_text("int library_entry(int); int main(void) { return library_entry(0); }\n")
    app = build(main, flags=["-O2", plain])
    assert not Graph(app)["library_entry"]["hasBody"]
    assert Graph(app, "--library", "plain")["library_entry"]["hasBody"]


def test_all_libraries_are_those_of_the_program(recorded):
    graph = json.loads(succeed([FLIP, "graph", recorded, "--all-libraries"]))
    modules = [module["name"] for module in graph["flip"]["modules"]]
    nodes = graph["_CG"]["nodes"].values()
    scanned = {modules[node["meta"]["flip"]["module"]] for node in nodes if node["hasBody"]}
    assert "libflip.so" in modules and "libflip.so" not in scanned and "libc.so.6" in scanned


def test_a_cloned_function_leads_to_each_version(tmp_path):
    (tmp_path / "clones.c").write_text(
        '__attribute__((target_clones("avx2", "default"))) int twice(int value) { return 2 * value; }\n'
        "int main(int count, char** words) { return twice(count) + 1; }\n"
    )
    succeed(["gcc", "-O2", tmp_path / "clones.c", "-o", tmp_path / "clones"])
    calls = Graph(tmp_path / "clones").calls("main")
    assert calls == {"twice": {"direct"}, "twice.avx2": {"possible"}, "twice.default": {"possible"}}


def test_possible_calls_are_bounded(tmp_path):
    function = ".type f{0}, @function\nf{0}: call *%rdi\nret\n.size f{0}, .-f{0}\n"
    table = "".join(f".quad f{index}\n" for index in range(1800))
    (tmp_path / "many.s").write_text("".join(map(function.format, range(1800))) + ".data\n" + table)
    succeed([CLANG, "-shared", "-nostdlib", tmp_path / "many.s", "-o", tmp_path / "many.so"])
    result = flip("graph", tmp_path / "many.so", "--format", "text")
    assert "1800 functions lack the targets" in result.stderr
    assert "\n0 calls" in result.stdout


def test_a_profile_marks_calls_and_invents_none_for_a_tail_call(program, recorded, tmp_path):
    succeed([FLIP, "graph", program("clang"), "-o", tmp_path / "graph.json"])
    for source in (
        [recorded],
        [program("clang"), "--profile", recorded],
        [tmp_path / "graph.json", "--profile", recorded],
    ):
        graph = Graph(*source)
        assert graph.calls("calls_jumper") == {"jumps": {"direct", "observed"}}
        assert graph.calls("dispatches")["stored"] == {"possible", "observed"}
        assert graph.calls("dispatches")["compares"] == {"possible"}
        assert graph.calls("library_entry") == {"namesake": {"direct", "observed"}}
    ran = Graph(recorded, "--only-ran").names
    assert "_ZN6Circle7CornersEv" in ran and "_ZN6Square7CornersEv" not in ran


def write_version_2(path, nodes):
    path.write_text(json.dumps({"_CG": nodes, "_MetaCG": {"version": "2.0"}}))
    return path


def test_a_profile_adds_the_calls_that_another_tools_graph_lacks(recorded, tmp_path):
    nodes = {name: {"callees": []} for name in ("dispatches", "stored", "in_table", "leaf")}
    nodes |= {"calls_jumper": {"callees": ["jumps"]}, "jumps": {"callees": ["leaf"]}}
    graph = Graph(write_version_2(tmp_path / "source.json", nodes), "--profile", recorded)
    assert graph.calls("dispatches") == {"stored": {"observed"}, "in_table": {"observed"}}
    assert graph.calls("calls_jumper") == {"jumps": {"direct", "observed"}}


def test_a_profile_of_another_build_is_refused(program, recorded, tmp_path):
    succeed([FLIP, "graph", program("gcc"), "-o", tmp_path / "gcc.json"])
    foreign = write_version_2(tmp_path / "foreign.json", {"main": {"callees": ["other"]}})
    for source in (program("gcc"), tmp_path / "gcc.json", foreign):
        message = refusal(source, "--profile", recorded)
        assert f"{recorded} comes from another build than {source}" in message and "run flip graph" in message


@pytest.mark.parametrize("version", ["metacg2", "metacg4"])
def test_a_round_trip_loses_nothing(program, recorded, library, version, tmp_path):
    source = [recorded, "--library", shutil.copy(library, tmp_path / "twin.so")]
    succeed([FLIP, "graph", *source, "--format", version, "-o", tmp_path / "graph.json"])
    assert succeed([FLIP, "graph", tmp_path / "graph.json"]) == succeed([FLIP, "graph", *source])
    if version == "metacg2":
        nodes = json.loads((tmp_path / "graph.json").read_text())["_CG"]
        assert nodes["jumps"]["callers"] == ["calls_jumper"] and "namesake#2" in nodes


def test_a_neighbourhood_has_callers_and_callees_but_no_cousins(program):
    app = program("clang")
    assert Graph(app, "--around", "jumps").names == {"calls_jumper", "jumps", "leaf"}
    assert Graph(app, "--around", "jumps", "--depth", "2").names == {"main", "calls_jumper", "jumps", "leaf"}
    assert Graph(app, "--around", "square::area", "--depth", "0").names == {"_ZN6Square4AreaEv"}
    assert "similar ones: 'jumps', 'calls_jumper'" in refusal(app, "--around", "jump")


@needs("dot")
def test_graphviz_shows_names_as_text(program, tmp_path):
    names = ['a"];b[label="', "back\\slash\\", "\\N &lt; <b>", "größe"]
    source = write_version_2(
        tmp_path / "odd.json", {name: {"callees": ["x" * 20000, "new\nline"]} for name in names}
    )

    def texts(*arguments):
        succeed([FLIP, "graph", *arguments, "-o", tmp_path / "graph.DOT"])
        picture = ElementTree.fromstring(succeed(["dot", "-Tsvg", tmp_path / "graph.DOT"]))
        return {text.text for text in picture.iter("{http://www.w3.org/2000/svg}text")}

    assert {*names, "new\\x0aline"} <= texts(source)
    assert {"Measure()", "Square::Area()", "graph_program.cc"} <= texts(
        program("clang"), "--around", "Measure"
    )


def test_overriders_become_possible_callees(tmp_path):
    nodes = {
        "m": {"functionName": "main", "callees": {"a": None}, "origin": None, "meta": None},
        "a": {"functionName": "f", "meta": {"overrideMD": {"overriddenBy": ["b"]}, "unknown": [{"x": 1.5}]}},
        "b": {"functionName": "g"},
        "c": {"functionName": "h", "meta": {"overrideMD": {"overrides": ["b"]}}},
    }
    for graph in (nodes, {"meta": {}, "nodes": nodes}):
        text = json.dumps({"_CG": graph, "_MetaCG": {"version": "4"}}, indent="\t")
        (tmp_path / "graph.json").write_text("\ufeff" + text, newline="\r\n")
        assert Graph(tmp_path / "graph.json").calls("main") == {
            "f": {"direct"},
            "g": {"possible"},
            "h": {"possible"},
        }


def test_a_function_of_version_2_may_be_called_nodes_or_meta(tmp_path):
    nodes = {"meta": {"callees": ["nodes"]}, "nodes": {"callees": ["undefined"], "hasBody": True}}
    graph = Graph(write_version_2(tmp_path / "graph.json", nodes))
    assert (graph.calls("meta"), graph.calls("nodes")) == ({"nodes": {"direct"}}, {"undefined": {"direct"}})


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the shared samples are not beside this clone")
def test_metacgs_own_files_are_read():
    assert Graph(SAMPLES / "small.v2.json").nodes == Graph(SAMPLES / "small.v4.json").nodes
    small = Graph(SAMPLES / "small.v4.json")
    assert small.calls("foo") == {"bar": {"direct"}} and not small["baz"]["hasBody"]
    assert small["bar"]["numStatements"] == 1 and small["bar"]["origin"].endswith("_input.c")
    calls = Graph(SAMPLES / "virtual.v2.json").calls("main")
    assert calls["_ZN7MyClass3fooEv"] == {"direct"} and "_ZN8MyClass23fooEv" not in calls
    assert calls["_ZN13MyClassDerive3fooEv"] == calls["_ZThn8_N13MyClassDerive3fooEv"] == {"possible"}


HEADER = '{"_MetaCG": {"version": "4.0"},\n'
MALFORMED = {
    "": " is empty",
    "[]": ":1:1: a MetaCG file must be an object",
    '{"_CG": {}}': " has no _MetaCG.version",
    '{"_MetaCG": {"version": "2.0"}}': " has no _CG",
    '{"_CG": {"nodes": [], "edges": []}, "_MetaCG": {"version": "3.0"}}': " is MetaCG version '3.0'",
    HEADER + '"_CG": {"nodes": {': ":2:18: the file ends before",
    HEADER + '"_CG": {,}}': ":2:9: this is not JSON",
    HEADER + '"_CG": {"0": {"callees": {"1": {}}}}}': ":2:29: no node has the id '1'",
    HEADER + '"_CG": {"0": {"callees": [true]}}}': ":2:30: each element of '_CG.0.callees' must be a string",
    HEADER + '"_CG": {"0": {}}}': ":2:14: this node has no functionName",
    HEADER + '"_CG": {"0": {}, "0": {}}}': ":2:23: '0' is defined twice",
    HEADER
    + '"_CG": {"0": {"meta": {"loopDepth": -1}}}}': ":2:39: '_CG.0.meta.loopDepth' must be a whole number",
    HEADER + '"x": ' + "[" * 100_000: ":2:69: values are nested more than 64 deep",
}


@pytest.mark.parametrize("text", MALFORMED, ids=range(len(MALFORMED)))
def test_a_malformed_graph_gets_its_place_and_a_remedy(text, tmp_path):
    (tmp_path / "bad.json").write_text(text)
    message = refusal(tmp_path / "bad.json")
    assert f"bad.json{MALFORMED[text]}" in message and "write it again" in message


def test_a_drawing_is_no_graph_to_read(tmp_path):
    (tmp_path / "calls.dot").write_text("digraph calls {}")
    assert "-o FILE.json" in refusal(tmp_path / "calls.dot")


def test_a_fortran_procedure_answers_to_its_name_in_the_source(tmp_path):
    nodes = {name: {} for name in ("inner.0.isra.0", "inner.1", "solve_", "resolve_")}
    path = tmp_path / "graph.json"
    path.write_text(json.dumps({"_MetaCG": {"version": "2.0"}, "_CG": nodes}))
    assert Graph(path, "--around", "inner").names == {"inner.0.isra.0", "inner.1"}
    assert Graph(path, "--around", "Solve").names == {"solve_"}


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(2**31 + 1)
    assert "larger than 2 GiB" in refusal(tmp_path / "huge.json")


def test_unusable_programs_and_outputs_are_refused(program, tmp_path):
    app = tmp_path / "app"
    image = program("clang").read_bytes()
    app.write_bytes(image)
    assert "it is an input" in refusal(app, "-o", app)
    assert app.read_bytes() == image
    assert "--profile" in refusal(app, "--only-ran")
    aarch64 = (183).to_bytes(2, "little")
    app.write_bytes(image[:18] + aarch64 + image[20:])
    assert "is not x86-64 code" in refusal(app)
    app.write_text("#!/bin/sh\n")
    assert "is a script" in refusal(app)
    assert "No such file" in refusal(tmp_path / "absent")
