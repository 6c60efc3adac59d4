"""Filters on a real program: flip check predicts what a run then counts."""

import re

import pytest
from harness import Report, flip, run_profiled, succeed

SIZE = "mesh::Grid::Size(mesh::Grid const&, unsigned long) const"
CONSTRUCTOR = "mesh::Grid::Grid()"
TWICE = "int Twice<int>(int)"
ALL = {"main", "plain_c", SIZE, CONSTRUCTOR, TWICE}

REGIONS = "SCOREP_REGION_NAMES_BEGIN\n"
HEADERS = "SCOREP_FILE_NAMES_BEGIN EXCLUDE /*/programs/*.h SCOREP_FILE_NAMES_END\n"

FILTERS = {
    "allow-list": (REGIONS + "EXCLUDE * INCLUDE MANGLED main _ZN4mesh4GridC2Ev", {"main", CONSTRUCTOR}),
    "qualified": (REGIONS + "EXCLUDE mesh::Grid::Size Twice<*>", ALL - {SIZE, TWICE}),
    "gcc": (
        REGIONS + r"EXCLUDE long\ int\ mesh::Grid::Size(const\ mesh::Grid&,\ long\ unsigned\ int)\ const",
        ALL - {SIZE},
    ),
    "files": (HEADERS + REGIONS + "INCLUDE *Twice*", ALL - {TWICE}),
    "windows": ("\ufeffscorep_region_names_begin\r\n\texclude\tplain_c\r\n", ALL - {"plain_c"}),
    "tau": (
        'BEGIN_EXCLUDE_LIST\nint plain_c(const int *) C\n"#Size#"\nEND_EXCLUDE_LIST\n'
        "BEGIN_FILE_INCLUDE_LIST\nfiltered.c?\nEND_FILE_INCLUDE_LIST\n",
        {"main", CONSTRUCTOR},
    ),
}


def counted(program, profile, filter_file):
    result = run_profiled([program], profile, env={"FLIP_FILTER": filter_file})
    assert result.returncode == 0
    return {f["name"] for f in Report(profile).functions if f["calls"]}, result.stderr


def predicted(program, filter_file):
    return set(re.findall("included  (.*)", flip("check", "--list", "--filter", filter_file, program).stdout))


@pytest.mark.parametrize("name", FILTERS)
def test_check_and_run_agree(build, profile, tmp_path, name):
    text, kept = FILTERS[name]
    (tmp_path / "f").write_bytes(text.encode())
    program = build("filtered.cc", flags=["-O0"])
    assert predicted(program, tmp_path / "f") == kept
    assert counted(program, profile, tmp_path / "f") == (kept, "")


@pytest.mark.parametrize(
    "flag", ["-gdwarf-4", "-gline-tables-only", "-gsplit-dwarf", "-gz", "-ffunction-sections"]
)
def test_file_rules_with_each_kind_of_debug_information(build, tmp_path, monkeypatch, flag):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f").write_text(HEADERS)
    assert predicted(build("filtered.cc", flags=["-O0", flag]), "f") == ALL - {TWICE}


def test_file_rules_use_a_separate_debug_file(build, profile, tmp_path):
    program = build("filtered.cc", flags=["-O0"])
    succeed(["objcopy", "--only-keep-debug", program, "lines.dbg"], cwd=tmp_path)
    succeed(["objcopy", "--strip-debug", "--add-gnu-debuglink=lines.dbg", program, "app"], cwd=tmp_path)
    (tmp_path / "f").write_text(HEADERS)
    assert counted(tmp_path / "app", profile, tmp_path / "f") == (ALL - {TWICE}, "")


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_debug_information_tells_the_same(build, profile, tmp_path, method):
    program = build("filtered.cc", flags=["-O0"])
    succeed(["objcopy", f"--compress-debug-sections={method}", program, "app"], cwd=tmp_path)
    (tmp_path / "f").write_text(HEADERS)
    assert counted(tmp_path / "app", profile, tmp_path / "f") == (ALL - {TWICE}, "")

    source = tmp_path / "t.c"
    source.write_text("volatile int n; static void add(void) { ++n; } int main(void) { add(); }")
    optimised = build(source)
    succeed(["objcopy", f"--compress-debug-sections={method}", optimised, optimised.name], cwd=tmp_path)
    graphs = [
        flip("graph", path, "--format", "dot").stdout for path in (optimised, tmp_path / optimised.name)
    ]
    assert "inlined" in graphs[0]
    assert graphs[1] == graphs[0]


def test_file_rules_without_debug_information_are_reported(build, profile, tmp_path):
    (tmp_path / "f").write_text(HEADERS)
    names, stderr = counted(build("filtered.cc", flags=["-O0", "-g0"]), profile, tmp_path / "f")
    assert names == ALL
    assert "compile with -g" in stderr
