"""`flip report --lines`: time by line of source and by inlined function."""

import csv
import json
import re
import shutil

import pytest
from checks import NO_TAIL_CALLS
from harness import CLANG, FLIP, PROGRAMS, REPOSITORY, Report, flip, run_profiled, succeed

SOURCE = PROGRAMS / "lines.c"
MARKS = {
    found[1]: number
    for number, text in enumerate(SOURCE.read_text().splitlines(), 1)
    if (found := re.search(r"// ([A-Z_]+)$", text))
}
FLAGS = ["-O2", NO_TAIL_CALLS, f"-I{REPOSITORY / 'include'}"]
BUILDS = [
    f"{CLANG} -g",
    f"{CLANG} -gdwarf-4 -no-pie",
    f"{CLANG} -gline-tables-only",
    f"{CLANG} -g -gsplit-dwarf",
    "gcc -g -Wno-attributes",
    "gcc -g -Wno-attributes -flto",
]


class Lines:
    def __init__(self, profile, *options):
        self.json = json.loads(succeed([FLIP, "report", profile, "--lines", "--format", "json", *options]))
        self.inlined = {row["function"]: row for row in self.json["inlined_functions"]}
        self.functions = {row["name"]: row for row in self.json["functions"]}

    def rows(self, mark):
        return [row for row in self.json["lines"] if (row["file"], row["line"]) == (str(SOURCE), MARKS[mark])]

    def __getitem__(self, mark):
        (row,) = self.rows(mark)
        return row


def lines_of(program, case, profile, **env):
    assert run_profiled([program, case], profile, env=env).returncode == 0
    return Lines(profile)


@pytest.fixture
def app(build):
    return build("lines.c", flags=FLAGS)


@pytest.mark.parametrize("command", BUILDS)
def test_time_goes_to_the_innermost_inlined_function_and_to_its_call_sites(command, profile):
    succeed([FLIP, "cc", *command.split(), *FLAGS, SOURCE, "-o", "app"], cwd=profile.parent)
    lines = lines_of(profile.parent / "app", "inlining", profile)
    marks = ["INNER", "CALLS_INNER", "OUTER", "CALLS_OUTER", "CALLS_HOST"]
    assert [lines[mark]["function"] for mark in marks] == ["inner", "outer", "outer", "host", "inlining"]
    inner, outer, host = lines["INNER"], lines["OUTER"], lines.functions["host"]
    assert abs(inner["self_s"] - 0.75 * host["self_s"]) < 2 * inner["self_error_s"]
    assert inner["self_s"] + outer["self_s"] > 0.9 * host["self_s"]
    assert lines["CALLS_INNER"]["self_s"] == 0
    assert lines["CALLS_INNER"]["total_s"] == lines.inlined["inner"]["self_s"] >= inner["self_s"]
    assert lines["CALLS_OUTER"]["total_s"] == lines.inlined["outer"]["total_s"]
    assert lines.inlined["outer"]["total_s"] == pytest.approx(
        lines.inlined["outer"]["self_s"] + lines.inlined["inner"]["self_s"]
    )
    assert lines["CALLS_HOST"]["total_s"] >= host["self_s"] * 0.95
    # Its first instruction has been inlined from elsewhere.
    assert host["file"] == str(SOURCE) and host["line"] - MARKS["HOST"] == ("tables-only" in command)


@pytest.mark.parametrize("target", ["0", "3%", "off"])
def test_a_callees_time_is_split_between_its_call_sites(app, profile, target):
    lines = lines_of(app, "two_callers", profile, FLIP_OVERHEAD_TARGET=target)
    much, little = lines["MUCH"]["total_s"], lines["LITTLE"]["total_s"]
    assert 0.6 < much / (much + little) < 0.9
    assert much + little + 1e-9 >= lines["SHARED"]["self_s"] > 0.9 * lines.functions["shared"]["self_s"]
    assert sum(row["self_s"] for row in lines.json["lines"]) == pytest.approx(
        lines.json["total_s"] - lines.json["unattributed_s"]
    )


def test_a_recursion_counts_once_at_each_line(app, profile):
    lines = lines_of(app, "recursion", profile)
    whole = lines.functions["recurse"]["self_s"]
    assert lines["BOTTOM"]["self_s"] > 0.5 * whole
    for mark in ("LEFT", "RIGHT"):
        assert 0.9 * whole < lines[mark]["total_s"] <= whole * 1.000001


def test_a_regions_own_time_lies_in_the_function_that_began_it(app, profile):
    lines = lines_of(app, "region", profile)
    assert lines["IN_REGION"]["function"] == "region"
    assert lines["IN_REGION"]["self_s"] > 0.8 * lines.functions["part"]["self_s"] > 0


def test_time_asleep_stays_apart_from_running_time(app, profile):
    lines = lines_of(app, "sleeps", profile)
    assert lines["ASLEEP"]["total_s"] > 0.3
    assert lines["AWAKE"]["self_s"] < lines.json["total_s"] - 0.3


def test_the_child_of_a_fork_has_only_its_own_lines(app, profile):
    both = lines_of(app, "forks", profile)
    apart = [Lines(file) for file in profile.glob("*.process")]
    assert sorted((len(one.rows("INNER")), len(one.rows("SHARED"))) for one in apart) == [(0, 1), (1, 0)]
    assert both["INNER"]["samples"] == sum(row["samples"] for one in apart for row in one.rows("INNER"))


def test_text_and_csv_have_the_rows_of_json(app, profile):
    lines = lines_of(app, "inlining", profile)
    text = succeed([FLIP, "report", profile, "--lines", "-n", "1"])
    assert re.findall(r"(lines\.c\S*) +(\w+)$", text, re.M) == [
        (f"lines.c:{MARKS['INNER']}", "inner"),
        ("lines.c", "inner"),
    ]
    table = csv.DictReader(succeed([FLIP, "report", profile, "--lines", "--format", "csv"]).splitlines())
    assert [(row["function"], float(row["self_s"])) for row in table] == [
        (row["function"], row["self_s"]) for row in lines.json["lines"]
    ]
    assert {row["function"] for row in Lines(profile, "--match", "outer").json["lines"]} == {"outer"}
    totals = [row["total_s"] for row in Lines(profile, "--sort", "total").json["lines"] if row["line"]]
    assert totals == sorted(totals, reverse=True)
    assert not any("__libc_start" in row["function"] and not row["self_s"] for row in lines.json["lines"])
    assert "lines" not in Report(profile).json
    for options in (["--tree"], ["--format", "html"], ["--sort", "calls"]):
        assert flip("report", profile, "--lines", *options).returncode == 2


def test_time_without_debug_information_stays_with_its_function(build, profile):
    program = build("lines.c", flags=[*FLAGS, "-g0"])
    lines = lines_of(program, "inlining", profile)
    first = lines.json["lines"][0]
    assert (first["function"], first["file"], first["line"], first["total_s"]) == ("host", None, None, None)
    assert first["self_s"] == lines.functions["host"]["self_s"]
    assert lines.json["notes"] == [
        f"{program} has no debug information, so its lines are unknown; build it with -g"
    ]


def test_a_profile_without_addresses_has_no_lines(tmp_path):
    old = shutil.copytree(REPOSITORY / "tests/format/fixtures/version1.flip", tmp_path / "old.flip")
    report = json.loads(succeed([FLIP, "report", old, "--lines", "--format", "json"]))
    assert (report["lines"], report["inlined_functions"]) == (None, None)
    assert "have no addresses" in succeed([FLIP, "report", old, "--lines"])


@pytest.mark.parametrize("compiler", [CLANG, "gcc"])
def test_a_function_that_begins_with_a_headers_code_lies_in_its_own_file(compiler, profile):
    folder = profile.parent
    (folder / "step.h").write_text("extern volatile int n;\nstatic inline void step(void) { ++n; }\n")
    (folder / "app.c").write_text('#include "step.h"\nvolatile int n;\nint main(void) {\n  step();\n}\n')
    (folder / "filter").write_text("SCOREP_FILE_NAMES_BEGIN\nEXCLUDE *.h\nSCOREP_FILE_NAMES_END\n")
    succeed([FLIP, "cc", compiler, "-O2", "-g", "app.c", "-o", "app"], cwd=folder)
    assert run_profiled(["./app"], profile, env={"FLIP_FILTER": folder / "filter"}).returncode == 0
    main = Report(profile)["main"]
    assert (main["file"], main["line"], main["calls"]) == (str(folder / "app.c"), 3, 1)
