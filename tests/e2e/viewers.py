"""Opens exported files in the programs that they are meant for. A missing program skips the test."""

from __future__ import annotations

import base64
import json
import os
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from harness import BUILD_DIR, TIME_LIMIT_S, Json, Word, run, succeed

SPEEDSCOPE = Path(os.environ.get("FLIP_TEST_SPEEDSCOPE") or BUILD_DIR / "node_modules" / "speedscope")


def program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        pytest.skip(f"there is no {name} on PATH")
    return path


def quietly(command: list[Word], cwd: Path) -> str:
    result = run(command, cwd=cwd)
    assert (result.returncode, result.stderr) == (0, ""), result
    return result.stdout


def cube_dump(file: Path, metric: str) -> list[tuple[str, int, float]]:
    """A function, a thread's id and the exclusive value, for each call path and thread."""
    dump = program("cube_dump")
    tree = quietly([dump, "-w", "calltree", file], file.parent).split("CALL TREE")[1]
    names = {int(at): name for name, at in re.findall(r"(?m)^(?:[ |]*\|-)?(.*)  \[ \( id=(\d+),", tree)}
    table = quietly([dump, "-m", metric, "-c", "all", "-z", "excl", "-s", "csv2", file], file.parent)
    rows = [line.split(",") for line in table.splitlines()[1:] if line]
    return [(names[int(cnode)], int(thread), float(value)) for cnode, thread, value in rows]


def scorep_score(file: Path) -> list[tuple[str, str, int, float]]:
    """The name, group, visits and seconds of each group, and then of each function."""
    table = succeed([program("scorep-score"), "-r", file], cwd=file.parent, env={"LC_ALL": "C"})
    rows = re.findall(r"(?m)^ +([A-Z]+) +[\d,]+ +([\d,]+) +[\d,]+ +(-?[\d.]+) +\S+ +\S+  (.*)$", table)
    return [(name, group, int(visits.replace(",", "")), float(time)) for group, visits, time, name in rows]


def tau2cube(directory: Path) -> Path:
    succeed([program("tau2cube"), directory.name, "-o", "converted"], cwd=directory.parent)
    return directory.parent / "converted.cubex"


def pprof(file: Path, *options: str) -> str:
    return quietly([program("go"), "tool", "pprof", *options, file], file.parent)


def pprof_top(file: Path, kind: str, *options: str) -> list[tuple[str, float, float]]:
    """Each function with its own and its cumulative value."""
    unit = "nanoseconds" if kind == "time" else "count"
    table = pprof(file, "-top", "-nodefraction=0", f"-sample_index={kind}", f"-unit={unit}", *options)
    rows = re.findall(r"(?m)^ *(\d+)[a-z]* +\S+% +\S+% +(\d+)[a-z]* +\S+%  (.*)$", table)
    return [(name, float(flat), float(cumulative)) for flat, cumulative, name in rows]


def callgrind_annotate(file: Path, event: str, *options: str) -> list[tuple[str, int | None]]:
    """The PROGRAM TOTALS, and then each function. None stands for no value."""
    command: list[Word] = [program("callgrind_annotate"), "--threshold=100", "--auto=no", "--show-percs=no"]
    table = quietly([*command, f"--show={event}", f"--sort={event}", *options, file], file.parent)
    rows = re.findall(r"(?m)^ *([\d,]+|\.) +(?:(PROGRAM TOTALS)|[^:\n]*:(.*) \[.*\])$", table)
    return [(total or name, None if n == "." else int(n.replace(",", ""))) for n, total, name in rows]


# Waits until speedscope shows the file, and catches what its Save command would download.
_SAVE_AGAIN = """
const [name, content, done] = arguments;
console.error = (...error) => done({error: error.join(" ")});
window.alert = error => done({error});
HTMLAnchorElement.prototype.click = () => {};
URL.createObjectURL = blob => { blob.text().then(saved => done({saved})); return "#"; };
speedscope.loadFileFromBase64(name, content);
setInterval(() => window.dispatchEvent(new KeyboardEvent("keydown", {key: "s", ctrlKey: true})), 50);
"""


def speedscope(*files: Path) -> list[Json]:
    """Each file as speedscope has understood it: it is opened in Chromium and saved again."""
    page = SPEEDSCOPE / "dist" / "release" / "index.html"
    if not page.exists():
        pytest.skip(f"npm's speedscope is not in {SPEEDSCOPE}")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    # Its sandbox refuses to run as root. speedscope draws with WebGL.
    for flag in ("headless", "no-sandbox", "disable-background-networking", "enable-unsafe-swiftshader"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    service = webdriver.chrome.service.Service(program("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as browser:
        browser.set_script_timeout(TIME_LIMIT_S)
        results = []
        for number, file in enumerate(files):
            # Only with such an address does the page offer to load a file. The script that it names is empty.
            empty = file.with_name("empty.js")
            empty.touch()
            browser.get(f"{page.resolve().as_uri()}?{number}#localProfilePath={empty}")
            content = base64.b64encode(file.read_bytes()).decode()
            results.append(browser.execute_async_script(_SAVE_AGAIN, file.name, content))
    assert all("saved" in result for result in results), results
    return [json.loads(result["saved"]) for result in results]


def speedscope_self(saved: Json) -> Counter[str]:
    """The self weight of each frame's name, over all profiles of what speedscope has saved."""
    weights: Counter[str] = Counter()
    for profile in saved["profiles"]:
        stack: list[str] = []
        last = 0
        for event in profile["events"]:
            if stack:
                weights[stack[-1]] += event["at"] - last
            last = event["at"]
            if event["type"] == "O":
                stack.append(saved["shared"]["frames"][event["frame"]]["name"])
            else:
                stack.pop()
    return weights
