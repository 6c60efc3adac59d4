"""How long headless Chromium takes to open the HTML report of a generated job."""

import math
import shutil
import time
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .runs import scratch
from .table import Table, spread
from .tools import BenchError, call, flip, own_program

FUNCTIONS = 5000
LIMIT_S = 2
# The ranks of bench/programs/many_ranks.cc share nine tenths of their trees, and are of this many kinds.
KINDS_OF_RANK = 16

# The seconds until the next frame is on the screen: since the page was asked for, or since an action.
_OPEN = "requestAnimationFrame(() => requestAnimationFrame(() => arguments[0](performance.now() / 1000)))"
_ACT = """const begin = performance.now();
%s;
requestAnimationFrame(() => requestAnimationFrame(() => arguments[0]((performance.now() - begin) / 1000)))"""


@dataclass(frozen=True)
class Visit:
    open_s: float
    search_s: float
    zoom_s: float
    nodes: int
    ranks: int


def _visit(page: Path) -> Visit:
    """Uses a fresh browser, so that nothing is cached."""
    driver = shutil.which("chromedriver")
    if driver is None:
        raise BenchError("this needs the packages chromium-driver and python3-selenium")
    # Only this benchmark needs Selenium.
    from selenium.webdriver.chrome.options import Options
    from selenium.webdriver.chrome.service import Service
    from selenium.webdriver.chrome.webdriver import WebDriver

    options = Options()
    for flag in ("headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage", "window-size=1400,1000"):
        options.arguments.append(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with WebDriver(service=Service(driver), options=options) as browser:
        time.sleep(1)  # The browser is still starting in the background.
        browser.get(page.as_uri())
        visit = Visit(
            browser.execute_async_script(_OPEN),
            browser.execute_async_script(_ACT % "flameGraph.search('compute1')"),
            browser.execute_async_script(_ACT % "flameGraph.zoomToNextMatch()"),
            *browser.execute_script("return [flameGraph.tree.size, ranks.length]"),
        )
        if errors := browser.get_log("browser"):
            raise BenchError(f"the page has errors: {errors}")
    return visit


def run(options: Namespace) -> bool:
    nodes_per_rank = 10 * math.ceil(options.nodes / (9 + min(options.ranks, KINDS_OF_RANK)))
    with scratch() as folder:
        profile, page = folder / "job.flip", folder / "job.html"
        call(own_program("many_ranks"), profile, str(options.ranks), str(nodes_per_rank), str(FUNCTIONS))
        begin = time.monotonic()
        call(flip(), "report", profile, "--format", "html", "-o", page)
        writing_s = time.monotonic() - begin
        shutil.rmtree(profile)  # Writing its files back would otherwise compete with the browser.
        megabytes = page.stat().st_size / 1e6
        visits = [_visit(page) for _ in range(options.rounds)]
    if visits[0].nodes < options.nodes or visits[0].ranks != options.ranks:
        raise BenchError(f"the page has only {visits[0].nodes:,} nodes and {visits[0].ranks:,} ranks")

    open_s = [visit.open_s for visit in visits]
    table = Table("Figure", "Measured", "Limit")
    table.add("Opening the page, s", spread(open_s, 2), f"{LIMIT_S}", holds=median(open_s) < LIMIT_S)
    table.add("Searching the flame graph, s", spread([visit.search_s for visit in visits], 2), "")
    table.add("Zooming, s", spread([visit.zoom_s for visit in visits], 2), "")
    table.add("Writing the page, s", f"{writing_s:.1f}", "")
    table.add("Its size, MB", f"{megabytes:.1f}", "")
    return table.show(
        f"Median and range of {options.rounds} rounds, in wall time, each in a fresh browser without a GPU. "
        f"The job has {visits[0].nodes:,} tree nodes, {FUNCTIONS:,} functions and {options.ranks:,} ranks. "
        "Opening ends when every section is drawn."
    )
