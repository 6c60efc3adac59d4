"""`flip report --format html`, opened in headless Chromium."""

import ctypes
import json
import os
import pty
import shutil
import struct
import subprocess

import harness
import pytest
from checks import PAGE_FAULT_EVENT, skip_unless_counted
from harness import FLIP, succeed
from test_metrics import FAULTS, FLAGS, count
from test_mpi import installed

webdriver = pytest.importorskip("selenium.webdriver", reason="python3-selenium is not installed")
Keys = webdriver.Keys

FIXTURES = harness.REPOSITORY / "tests" / "format" / "fixtures"
JOB = FIXTURES / "job.flip"
FRAME_HEIGHT = 20

HOSTILE_NAMES = [
    "</script><script>window.ran = 1</script>",
    "<img src=x onerror='window.ran = 1'>",
    "<!--<script>",
    "operator<<",
    "=1+1",
    "&amp; \"'` \\u003c ${x}",
    "größe_計算_🔥",
    "__proto__",
]


class Page:
    def __init__(self, browser, path):
        self.browser = browser
        self.path = path
        browser.get(path.as_uri())
        self.settle()

    def settle(self):
        self.browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        found = self.run(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
        )
        return [text.replace("\xa0", " ") for text in found]

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def rows(self, selector):
        """The cells of the first table in an element."""
        script = """const { rows } = arguments[0].querySelector('tbody');
            return [...rows].map(row => [...row.cells].map(cell => cell.textContent))"""
        return [[cell.replace("\xa0", " ") for cell in row] for row in self.run(script, self.find(selector))]

    def press(self, selector, text):
        """Presses the first button with this text, from the keyboard."""
        script = (
            "return [...arguments[0].querySelectorAll('button')].find(b => b.textContent === arguments[1])"
        )
        self.run(script, self.find(selector), text).send_keys(Keys.ENTER)

    def click_frame(self, depth, across):
        self.run("document.querySelector('#flame-graph').scrollIntoView()")
        box = self.run("return document.querySelector('.flame canvas').getBoundingClientRect().toJSON()")
        actions = webdriver.ActionChains(self.browser, duration=0)
        x, y = box["x"] + across * box["width"], box["y"] + (depth + 0.5) * FRAME_HEIGHT
        actions.w3c_actions.pointer_action.move_to_location(int(x), int(y)).click()
        actions.perform()

    def colors_of_frame(self, depth):
        """The colours in a strip of the flame graph, to the right of its first frame's label."""
        return self.run(
            """const context = document.querySelector('.flame canvas').getContext('2d');
            const pixels = context.getImageData(300, arguments[0], 12, 12).data;
            return [...new Set(new Uint32Array(pixels.buffer))]""",
            depth * FRAME_HEIGHT + 4,
        )


@pytest.fixture(scope="module")
def browser():
    driver = shutil.which("chromedriver")
    if driver is None:
        pytest.skip("chromium-driver is not installed")
    options = webdriver.ChromeOptions()
    for flag in ("headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage", "window-size=1300,900"):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=webdriver.chrome.service.Service(driver), options=options) as chromium:
        chromium.set_script_timeout(harness.TIME_LIMIT_S)
        yield chromium


@pytest.fixture
def open_report(browser, tmp_path):
    def open_it(profile, *options):
        path = tmp_path / "report.html"
        succeed([FLIP, "report", profile, "--format", "html", "-o", path, *options])
        return Page(browser, path)

    yield open_it
    # Errors in scripts end up here, and so does every attempt to load something.
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []


def test_page_opens_on_the_findings(open_report):
    page = open_report(JOB)
    assert page.texts("h2")[0] == "Findings"
    findings = page.text("#findings .finding")
    assert "of the time is spent in solve itself" in findings
    assert "The worst imbalance is in solve: rank 1 spends 1.3 s there, against a mean of 900 ms" in findings
    assert "46.3%measuredof the wall time is spent in MPI, the largest part in MPI_Allreduce" in findings
    assert "within the target of 3%" in findings
    assert "rank 1 called MPI_Abort with code 7" in page.text("header .alert")
    assert "Permission is hereby granted" in page.text("footer")
    assert page.run("return performance.getEntriesByType('resource')") == []


def test_flame_graph_zooms_and_searches(open_report):
    page = open_report(JOB)
    graph, name = page.find(".flame"), "#flame-graph .readout .name"
    graph.send_keys(Keys.DOWN, Keys.DOWN)
    assert page.text(name) == "time step"
    page.click_frame(depth=3, across=0.1)
    assert page.text(name) == "solve(Grid&)"
    page.click_frame(depth=3, across=0.95)
    assert page.text(name) == "solve(Grid&)", "a zoomed frame fills the width"
    graph.send_keys(Keys.ESCAPE, Keys.DOWN, Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    assert page.text(name) == "MPI_Allreduce"

    search = page.find("#flame-graph input")
    search.send_keys("ALLRED")
    assert "1 frame, 22.2% of all" in page.text("#flame-graph [role=status]")
    search.send_keys(Keys.ENTER)
    page.click_frame(depth=3, across=0.05)
    assert page.text(name) == "MPI_Allreduce"
    search.send_keys("x")
    assert page.text("#flame-graph [role=status]") == "No frame matches."


def test_table_sorts_filters_and_leads_to_callers(open_report):
    page = open_report(JOB)
    names = "#functions > div > .scroll button.name"
    by_self = [function["name"] for function in harness.Report(JOB).functions]
    assert page.texts(names)[:2] == by_self[:2]
    page.press("#functions", "Function")
    assert page.texts(names) == sorted(by_self, key=str.lower)
    page.press("#functions", "Function")
    assert page.texts(names) == sorted(by_self, key=str.lower, reverse=True)
    page.find("#functions input").send_keys(" STEP")
    assert page.texts(names) == ["time step"]

    page.press("#functions", "time step")
    edges = json.loads(
        succeed([FLIP, "report", JOB, "--format=json", "--callers=time step", "--callees=time step"])
    )
    for position, side in enumerate(["callers", "callees"], 1):
        shown = page.rows(f"#detail .block:nth-child({position})")
        assert [row[2] for row in shown] == [str(edge["calls"]) for edge in edges[side]]
        assert page.texts(f"#detail .block:nth-child({position}) .name") == [e["name"] for e in edges[side]]
    page.press("#detail", "main")
    assert page.text("#detail > .toolbar h3") == "main"


def test_heat_map_and_matrix_have_each_rank_s_figures(open_report):
    page = open_report(JOB)
    heat = page.run("return data.job.heat")
    names = page.run("return data.tree.names")
    for rank in range(3):
        alone = json.loads(succeed([FLIP, "report", JOB, "--format=json", "--rank", rank]))["functions"]
        for figure in ("self", "total"):
            shown = {names[f]: ns[rank] / 1e9 for f, ns in zip(heat["function"], heat[figure], strict=True)}
            assert shown == pytest.approx(
                dict.fromkeys(shown, 0) | {f["name"]: f[f"{figure}_s"] for f in alone}
            )

    page.find("#heat-map canvas").send_keys(Keys.RIGHT)
    assert page.texts("#heat-map .readout > *") == [
        "solve(Grid&)",
        "Rank 1 on node1: 1.3 s, +44.4% against the mean",
    ]
    matrix = page.find("#matrix canvas")
    matrix.send_keys(Keys.DOWN, Keys.RIGHT, Keys.RIGHT)
    assert page.text("#matrix .readout") == "From rank 1 to rank 2: 10 messages, 12.5 MiB"
    matrix.send_keys(Keys.DOWN, Keys.DOWN)
    assert page.text("#matrix .readout") == "From rank 3 to rank 2: the sender is not in this profile"
    assert page.rows("#mpi")[0] == ["71.9%", "1 s", "30", "+50%", "240 B", "240 B", "MPI_Allreduce"]


def test_unavailable_counter_is_not_zero(open_report):
    page = open_report(JOB)
    whole_run = "#counters > h2 + .columns"
    counts = dict(zip(page.texts(f"{whole_run} dt"), page.texts(f"{whole_run} dd"), strict=True))
    run = json.loads(succeed([FLIP, "report", JOB, "--format=json", "--counters"]))["run"]["total"]
    assert counts["perf::PAGE-FAULTS"] == f"{run['perf::PAGE-FAULTS']:,}"
    assert counts["PAPI_TOT_INS"] == "unavailable"
    assert "no such counter" in page.text("#counters")


def test_counters_have_errors_and_call_paths(open_report, build, profile):
    skip_unless_counted(PAGE_FAULT_EVENT)
    _, counters = count(
        build("metric_shares.c", flags=FLAGS), "interleaves", profile, f"{FAULTS},software", "0"
    )
    page = open_report(profile)
    faults, error = (counters["poke"][part][FAULTS] for part in ("self", "self_error"))
    heaviest = page.rows("#counters")[0]
    assert heaviest[-1] == "poke"
    shown = [float(number.replace(",", "")) for number in heaviest[0].split("~ ±")]
    assert shown == [pytest.approx(faults, abs=1), pytest.approx(error, abs=1)]
    assert "main › fill › right › poke" in page.texts("#counters td")
    page.find("#counters select").send_keys("CPUs used")
    assert 0 < float(page.rows("#counters")[0][0].partition("~")[0]) < 2


def test_sampled_figures_look_different_in_both_themes(open_report):
    page = open_report(FIXTURES / "version1.flip")
    style = "return getComputedStyle(document.querySelector(arguments[0]))[arguments[1]]"
    assert page.run(style, "td span.measured:not(.fill)", "fontStyle") == "normal"
    assert page.run(style, "td span.sampled:not(.fill)", "fontStyle") == "italic"
    assert page.run(style, "td .fill.sampled", "backgroundImage") != "none"
    assert len(page.colors_of_frame(depth=0)) == 1
    page.find("#flame-graph input").send_keys("poll_queue", Keys.ENTER)
    assert page.texts("#flame-graph .readout > span")[:2] == ["poll_queue", "60 ms~, 1.8% of all, sampled"]
    assert len(page.colors_of_frame(depth=2)) == 2

    light = page.run(style, "body", "backgroundColor")
    page.find("#theme").send_keys(Keys.ENTER)
    assert page.run(style, "body", "backgroundColor") != light


@pytest.mark.parametrize("options", [("--rank", 1), ("--thread", 1)])
def test_part_of_a_job_says_so(open_report, options):
    page = open_report(JOB, *options)
    assert f"Only {options[0][2:]} 1 " in page.text("header .alert")
    assert "solve(Grid&)" in page.texts("#functions .name")


def test_run_that_recorded_nothing_says_so(open_report, build, profile):
    succeed([FLIP, "run", "--paused", "--target", "off", "-o", profile, "--", build("named_regions.c"), "a"])
    page = open_report(profile)
    assert "Recording was off for" in page.text("header .alert")
    assert "No time was recorded in any function." in page.text("#findings")
    assert "Functions" not in page.texts("h2")


def add_table(process_file, name, title, keys, columns, rows):
    """Writes the records that docs/format.md describes. A row is a function, its values and its path."""

    def record(tag, body, *strings):
        body += b"".join(struct.pack("<I", len(string)) + string for string in strings)
        return struct.pack("<II", tag, len(body)) + body

    def words(numbers):
        return struct.pack(f"<{len(numbers)}Q", *numbers)

    data = process_file.read_bytes()[:-16] + record(24, struct.pack("<II", keys, 0), name, title)
    data += b"".join(record(25, bytes([unit, 0, label, 0]), column) for column, unit, label in columns)
    data += b"".join(record(26, words([key]), words(values), words(path)) for key, values, path in rows)
    xxh64 = ctypes.CDLL("libxxhash.so.0").XXH64
    xxh64.argtypes, xxh64.restype = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64], ctypes.c_uint64
    process_file.write_bytes(data + record(12, words([xxh64(data, len(data), 0)])))


def test_tables_of_services_are_shown_as_they_describe_themselves(open_report, profile):
    main, solve, never_ran = 0x1010, 0x1020, 0x9000
    columns = [(b"writes", 0, 0), (b"bytes", 1, 1), (b"time_s", 2, 2)]
    shutil.copytree(JOB, profile)
    for file in profile.glob("node1.*"):
        rows = [(solve, [1000, 1024, 1500], []), (never_ran, [3000, 1, 0], [])]
        add_table(file, b"io", b"Writes <b>", 1, columns, rows)
        add_table(file, b"paths", b"By path", 2 + 4, columns[:1], [(main, [7], [main, solve])])
        add_table(file, b"empty", b"Nothing", 0, columns, [])
    page = open_report(profile)
    assert {"Writes <b>", "By path", "Nothing"} <= set(page.texts("nav a"))
    assert page.texts("#table-io th") == ["writes", "bytes (sampled)", "time (estimated)", "Function"]
    assert page.rows("#table-io") == [
        ["6,000", "2 B", "0", "app+0x9000"],
        ["2,000", "2 KiB", "3 µs", "solve(Grid&)"],
    ]
    assert page.rows("#table-paths") == [["0", "7", "main › solve"], ["1", "7", "main › solve"]]
    assert page.rows("#table-empty") == [["None."]]
    page.press("#table-io", "solve(Grid&)")
    assert page.texts("#detail .name")[0] == "solve(Grid&)"


@pytest.fixture
def hostile_profile(build, profile):
    program = build("named_regions.c")
    command = [program, *HOSTILE_NAMES, os.fsdecode(b"bad \xff byte"), "two\nlines"]
    assert harness.run_profiled(command, profile, env={"FLIP_OVERHEAD_TARGET": "50%"}).returncode == 0
    return profile


def test_hostile_names_stay_text(open_report, hostile_profile):
    page = open_report(hostile_profile)
    expected = {*HOSTILE_NAMES, "bad \\xff byte", "two\\x0alines"}
    page.press("#functions", "Total")
    assert expected <= set(page.texts("#functions .name"))
    assert HOSTILE_NAMES[0] in page.text("h1")
    assert HOSTILE_NAMES[0] in page.browser.title

    page.press("#functions", HOSTILE_NAMES[0])
    assert page.texts("#detail .name") == [HOSTILE_NAMES[0], "main", "work"]
    page.find(".flame").send_keys(Keys.DOWN, Keys.DOWN)
    in_flame_graph = set()
    for _ in range(len(expected) + 2):
        in_flame_graph.add(page.text("#flame-graph .readout .name"))
        page.find(".flame").send_keys(Keys.RIGHT)
    assert expected <= in_flame_graph
    assert page.run("return [window.ran, document.images.length, document.scripts.length]") == [None, 0, 4]


def test_controller_s_history_is_drawn(open_report, hostile_profile):
    page = open_report(hostile_profile)
    intervals = harness.Report(hostile_profile).json["history"][0]["intervals"]
    series = page.run(
        """const charts = [...document.querySelectorAll('#controller canvas')].map(c => Chart.getChart(c));
        return Object.fromEntries(charts.flatMap(c => c.data.datasets).map(s => [s.label, s.data.at(-1)]))"""
    )
    assert series["Target"]["y"] == 0.5
    assert series["Timed"] == {"x": pytest.approx(1e9 * intervals[-1]["end_s"]), "y": intervals[-1]["timed"]}
    assert series["Timed"]["y"] > 0
    assert series["To counted"]["y"] == sum(interval["demotions"] for interval in intervals)


def test_wait_states_of_a_trace_are_shown(open_report, build, profile):
    mpi = installed("openmpi", build)
    assert mpi.profile(3, [mpi.build("waits.c")], profile, {"FLIP_TRACE": 1}).returncode == 0
    waits = json.loads(succeed([FLIP, "waits", profile, "--format", "json"]))["waits"]
    page = open_report(profile)
    assert "ranks waiting for each other" in page.text("#findings")
    caused_s = [sum(wait["wait_s"] for wait in waits if wait["cause_rank"] == rank) for rank in range(3)]
    drawn = page.run(
        "return Chart.getChart(document.querySelectorAll('#waits canvas')[1]).data.datasets[0].data"
    )
    assert [ns / 1e9 for ns in drawn] == pytest.approx(caused_s)
    rows = page.rows("#waits")
    while page.find("#waits .pager > :last-child").is_enabled():
        page.press("#waits", "Next")
        rows += page.rows("#waits")
    assert [
        "late sender",
        "rank 0 in … › planted › late_sender › MPI_Recv",
        "rank 1 to reach … › planted › late_sender › MPI_Send (100.0%)",
    ] in [row[3:] for row in rows]

    next(profile.glob("*.trace")).unlink()
    assert len(open_report(profile).run("return data.waits.ranks.rank")) == 2

    next(profile.glob("*.trace")).write_bytes(b"This is not a trace, though it has the name of one.")
    page = open_report(profile)
    assert "1 file cannot be read" in page.text("#waits")
    for trace in profile.glob("*.trace"):
        trace.write_bytes(b"Nor is this, and so no rank has a trace.")
    page = open_report(profile)
    assert "The trace cannot be read" in page.text("#waits")
    assert "MPI_Recv" in page.text("#mpi")


def test_differential_flame_graph_stands_alone(browser, build, hostile_profile, tmp_path):
    before, path = tmp_path / "before.flip", tmp_path / "diff.html"
    assert harness.run_profiled([build("named_regions.c"), "other"], before).returncode == 0
    succeed([FLIP, "diff", before, hostile_profile, "--format", "html", "-o", path])
    page = Page(browser, path)
    page.find("input").send_keys("</script>", Keys.ENTER)
    name, _, change = page.texts(".readout > span")
    assert name == HOSTILE_NAMES[0]
    assert change.startswith("From 0 to ")
    assert page.run("return [window.ran, document.scripts.length]") == [None, 3]
    assert browser.get_log("browser") == []


def test_options_that_a_page_would_ignore_are_refused():
    result = harness.flip("report", JOB, "--format", "HTML", "--match", "solve")
    assert (result.returncode != 0, result.stdout) == (True, "")
    assert "the HTML page lets you choose" in result.stderr


def test_page_is_not_written_to_a_terminal():
    controller, terminal = pty.openpty()
    with os.fdopen(controller), os.fdopen(terminal) as stdout:
        command = [FLIP, "report", JOB, "--format", "html"]
        result = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, timeout=harness.TIME_LIMIT_S)
    assert result.returncode != 0
    assert b"add -o report.html" in result.stderr
