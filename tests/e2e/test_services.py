"""The example service of tests/runtime/depth, in a libflip.so that has only its folder and its row added."""

import csv
import re
from pathlib import Path

import pytest
from harness import BUILD_DIR, FLIP, LIBFLIP, REPOSITORY, Builder, Report, run_profiled, succeed
from test_html import browser, open_report  # noqa: F401

EXAMPLE = BUILD_DIR / "tests" / "example" / "libflip.so"
# By function: its entries, and its depth in the stack.
ROWS = {"leaf": (200_000, 3), "branch": (100_000, 2), "main": (1, 1)}


@pytest.fixture(scope="module")
def example_profile(build: Builder, tmp_path_factory: pytest.TempPathFactory) -> Path:
    profile = tmp_path_factory.mktemp("example") / "test.flip"
    settings = {"LD_PRELOAD": EXAMPLE, "FLIP_OUTPUT": profile, "FLIP_OVERHEAD_TARGET": "off"}
    succeed([build("simple.c")], env=settings)
    return profile


def test_table_in_text(example_profile: Path) -> None:
    table = succeed([FLIP, "report", example_profile]).split("Depth of timed calls:\n")[1].split("\n\n")[0]
    assert [line.split() for line in table.splitlines()] == [
        ["entries", "deepest", "function"],
        *([f"{entries:,}", str(deepest), name] for name, (entries, deepest) in ROWS.items()),
    ]


def test_table_in_json(example_profile: Path) -> None:
    (table,) = Report(example_profile).json["tables"]
    assert (table["name"], table["title"]) == ("depth", "Depth of timed calls")
    assert {column["name"]: column["merge"] for column in table["columns"]} == {
        "entries": "sum",
        "deepest": "max",
    }
    assert {row["function"]: (row["entries"], row["deepest"]) for row in table["rows"]} == ROWS


def test_table_in_csv(example_profile: Path) -> None:
    text = succeed([FLIP, "report", example_profile, "--format", "csv", "--table", "depth"])
    rows = csv.DictReader(text.splitlines())
    assert {row["function"]: (int(row["entries"]), int(row["deepest"])) for row in rows} == ROWS


def test_table_in_html(example_profile: Path, open_report) -> None:  # noqa: F811
    page = open_report(example_profile)
    assert "Depth of timed calls" in page.texts("nav a")
    assert page.rows("#table-depth") == [
        [f"{entries:,}", str(deepest), name] for name, (entries, deepest) in ROWS.items()
    ]


def test_the_usual_runtime_lacks_it(build: Builder, profile: Path) -> None:
    assert run_profiled([build("simple.c")], profile).returncode == 0
    assert not Report(profile).json.get("tables")


def test_no_global_of_the_runtime_has_a_constructor_or_destructor() -> None:
    """FLIP starts before the former run, and writes its last snapshot after the latter."""
    files = set(re.findall(r"_GLOBAL__sub_I_(\S+)", succeed(["nm", LIBFLIP])))
    assert files, "libstdc++ has some, so the pattern must be out of date"
    assert files.isdisjoint(source.name for source in (REPOSITORY / "lib" / "runtime").rglob("*.cc"))
