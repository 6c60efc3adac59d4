"""What the reports say about a GPU, from calls and records played through CUPTI's structures."""

# The fixtures come from other files of tests.
# ruff: noqa: F401, F811

import csv
import io
import json
import os
import sys

import pytest
from harness import BUILD_DIR, FLIP, Report, finish, flip, start, succeed, under_flip
from test_cuda import call, cuda_flags, launch, play, player, record
from test_html import browser, open_report
from test_mpi import MPI_SETTINGS, mpich
from test_offload import flags

HEAVY, LIGHT = "_Z5HeavyILi3EEvPd", "_Z5LightPd"
HOSTILE = "</script><img/src=x/onerror='window.ran=1'>"
EVERY_TIME = {"FLIP_OVERHEAD_TARGET": "off"}


def starving_script():
    """In each millisecond the device works for 250 µs, and the host waits after each launch."""
    yield "start"
    for step in range(100):
        number, at = 10 * step + 1, 1_000_000 * step
        yield from launch(number, HEAVY, at, at + 200_000, by="first" if step < 75 else "second")
        yield call("cuCtxSynchronize_v2", number + 1, ns=100_000)
        yield from launch(number + 2, LIGHT, at + 950_000, at + 1_000_000, by="second")
        yield call("cuCtxSynchronize_v2", number + 3, by="second")
    yield call("cuLaunchKernel", 2000, LIGHT, by="second", result=1)
    # It runs beside the first kernel.
    yield call("cuMemcpyDtoHAsync_v2", 2001, size=4096, stream=8)
    yield record(2001, "2", 0, 3000, kind="memcpy", stream=8, size=4096)


@pytest.fixture
def starving(player, profile, tmp_path):
    # The player's own function would be every launch's caller.
    rules = tmp_path / "filter"
    rules.write_text("SCOREP_REGION_NAMES_BEGIN EXCLUDE MANGLED *4Call* SCOREP_REGION_NAMES_END\n")
    play(player(starving_script()), profile, FLIP_TRACE=1, FLIP_FILTER=rules, **EVERY_TIME)
    return profile


def report(profile, *options):
    return succeed([FLIP, "report", profile, *options])


def gpu_of(profile, *options):
    return json.loads(report(profile, "--gpu", "--format", "json", *options))["gpu"]


def words(text):
    return " ".join(text.split())


def test_json_has_kernels_by_caller_copies_waits_and_the_busy_share(starving):
    gpu = gpu_of(starving)
    assert [
        (k["name"], k["count"], k["failed"], k["device_s"], k["device_time"]) for k in gpu["kernels"]
    ] == [
        ("void Heavy<3>(double*)", 100, 0, 0.02, "measured"),
        ("Light(double*)", 100, 1, 0.005, "measured"),
    ]
    callers = gpu["kernels"][0]["callers"]
    assert [(row["caller"], row["count"], row["device_s"]) for row in callers] == [
        ("first", 75, 0.015),
        ("second", 25, 0.005),
    ]
    assert [(c["kind"], c["caller"], c["bytes"]) for c in gpu["copies"]] == [("copy to host", "first", 4096)]
    assert sorted((w["caller"], w["blocking"], w["device_s"]) for w in gpu["waits"]) == [
        ("first", 100, None),
        ("second", 100, None),
    ]
    assert gpu["waiting_s"] == pytest.approx(sum(w["waiting_s"] for w in gpu["waits"]))
    assert gpu["busy_s"] == pytest.approx(0.025, rel=1e-3)
    assert not gpu["devices"][0]["shared"]
    assert gpu["paths"][0]["path"][:2] == ["main", "first"]
    assert [k["name"] for k in gpu_of(starving, "--match", "Light")["kernels"]] == ["Light(double*)"]


def test_first_screen_names_kernels_and_who_waited(starving):
    text = words(report(starving))
    assert "80.0% 20.0ms 100 void Heavy<3>(double*) mostly from first" in text
    assert "100 first in cuCtxSynchronize" in text
    assert "100.0% of the launches are each followed by a wait" in text
    assert text.endswith("--gpu")
    full = words(report(starving, "--gpu"))
    assert "60.0% 15.0ms 75 200us from first" in full
    assert "Light(double*) (1 failed)" in full
    assert "KiB copy to host, by first" in full


def test_csv_has_a_row_for_each_path(starving):
    rows = list(csv.DictReader(io.StringIO(report(starving, "--gpu", "--format", "csv"))))
    assert sum(int(row["count"]) for row in rows if row["kind"] == "kernel") == 200
    assert (rows[0]["symbol"], rows[0]["caller"], rows[0]["device_s"]) == (HEAVY, "first", "0.015")


def test_a_well_fed_device_gets_no_advice(player, profile):
    lines = [line for i in range(200) for line in launch(i + 1, LIGHT, i * 10**7, (i + 1) * 10**7)]
    play(player(["start", *lines, call("cuCtxSynchronize_v2", 300)]), profile, **EVERY_TIME)
    text = words(report(profile, "--gpu"))
    assert "of the time the device is busy" in text
    assert "followed by a wait" not in text
    assert "spent on copies" not in text


def test_time_that_was_never_recorded_is_unknown(player, profile):
    play(player(["start", call("cuLaunchKernel", 1, LIGHT)]), profile)
    gpu = gpu_of(profile)
    assert [(k["count"], k["device_s"], k["device_time"]) for k in gpu["kernels"]] == [(1, None, None)]
    assert gpu["busy_share"] is None
    assert "n/a 1" in words(report(profile, "--gpu"))


def test_processes_that_share_a_device_are_shown_so(player, profile, tmp_path):
    program, script = player(["start", *launch(1, LIGHT, 0, 1000)])
    # Neither can end before both have started, since each reads its script from a pipe.
    both = "mkfifo a b; $0 a & $0 b & exec 3>a 4>b; cat $1 >&3; cat $1 >&4; exec 3>&- 4>&-; wait"
    command = [FLIP, "run", "--allow-no-sleds", "-o", profile, "--", "sh", "-c", both, program, script]
    assert finish(start(command, cwd=tmp_path)).returncode == 0
    [device] = gpu_of(profile)["devices"]
    assert (device["shared"], device["used_by"], len(device["users"])) == (True, "2 processes", 2)
    assert "1 device is shared: 2 processes use one" in words(report(profile))


def test_ranks_that_share_a_device_are_named(player, mpich, profile, tmp_path):
    # Each rank keeps the device busy for a fifth of a time that dwarfs any delay of the host's.
    long_ns = 10**11
    kernels = [*launch(1, LIGHT, long_ns, 2 * long_ns), *launch(2, LIGHT, 9 * long_ns, 10 * long_ns)]
    program, script = player(["start", *kernels, "without_device 100"])
    # Neither rank can end before both have started, since each reads its script from a pipe.
    pipes = [tmp_path / f"pipe{rank}" for rank in range(2)]
    for pipe in pipes:
        os.mkfifo(pipe)
    rank = ["sh", "-c", 'exec "$0" run --target off -o "$1" -- "$2" pipe$PMI_RANK', FLIP, profile, program]
    job = start([*mpich.launcher(2), *rank], env=MPI_SETTINGS, cwd=tmp_path)
    feed = start(["sh", "-c", 'exec 3>$1 4>$2; cat "$0" >&3; cat "$0" >&4', script, *pipes])
    assert [finish(job).returncode, finish(feed).returncode] == [0, 0]
    gpu = gpu_of(profile)
    [device] = gpu["devices"]
    assert (device["shared"], [user["rank"] for user in device["users"]]) == (True, [0, 1])
    assert device["busy_share"] == pytest.approx(0.4, rel=0.15)
    assert [kernel["count"] for kernel in gpu["kernels"]] == [4]
    text = words(report(profile, "--gpu"))
    assert "(at most) of the time the device is busy" in text
    assert "1 device is shared: ranks 0" in text
    assert "no work on the device" in text
    assert "idle" not in text.replace("idle helper", "")
    assert [kernel["count"] for kernel in gpu_of(profile, "--rank", 1)["kernels"]] == [2]


def test_gpu_is_refused_for_a_run_without_one(build, profile):
    succeed(under_flip([build("simple.c")], profile))
    result = flip("report", profile, "--gpu")
    assert (result.returncode, "has no work of a GPU" in result.stderr) == (2, True)
    assert "gpu" not in Report(profile).json


def test_offloaded_kernels_are_named_and_the_runtime_is_one_frame(build, flags, profile):
    program = build("offload.c", flags=flags)
    succeed(under_flip([program, 100_000], profile), env={"OMP_TARGET_OFFLOAD": "mandatory"})
    [scale] = [k for k in gpu_of(profile)["kernels"] if k["name"].startswith("scale [target, line ")]
    assert [(row["caller"], row["count"]) for row in scale["callers"]] == [("scale", 7)]
    found = Report(profile)
    runtime = {f["symbol"] or f["name"] for f in found.functions if "libomptarget" in (f["module"] or "")}
    assert "__tgt_target_kernel" in runtime
    assert all(len(runtime.intersection(path)) <= 1 for path, _ in found.nodes())


def test_perfetto_has_a_row_for_each_stream(starving, tmp_path):
    succeed([FLIP, "export", starving, "--format", "perfetto", "-o", tmp_path / "trace.json"])
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    rows = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    heavy = [e for e in events if e["name"] == "void Heavy<3>(double*)"]
    assert [e["ph"] for e in heavy] == ["B", "E"] * 100
    assert heavy[1]["ts"] - heavy[0]["ts"] == pytest.approx(200, rel=0.01)
    assert {rows[e["tid"]].split(", ")[-1] for e in heavy} == {"stream 7"}
    [copy] = [e for e in events if e.get("cat") == "copy to host" and e["ph"] == "E"]
    assert (rows[copy["tid"]].split(", ")[-1], copy["args"]["bytes"]) == ("stream 8", 4096)


def test_page_shows_the_gpu_and_keeps_names_as_text(player, profile, open_report):
    play(player([*starving_script(), *launch(3000, HOSTILE, 0, 1000)]), profile, **EVERY_TIME)
    page = open_report(profile)
    assert "of the launches are each followed by a wait" in page.text("#findings")
    shown = page.text("#gpu")
    assert all(text in shown for text in ("void Heavy<3>(double*)", "20 ms", "4 KiB", HOSTILE))
    assert page.run("return window.ran") is None


def test_python_has_the_same_tables(starving):
    pytest.importorskip("pandas")
    if not list((BUILD_DIR / "python/flip").glob("_native*")):
        pytest.skip("FLIP was built without pybind11")
    script = (
        "import flip, sys; p = flip.load(sys.argv[1]); "
        "print(list(p.kernels['count']), p.device_work['bytes'].sum(), list(p.devices['shared']), "
        "p.device_idle.columns[0], p.summary['gpu']['dropped_records'])"
    )
    printed = succeed([sys.executable, "-c", script, starving], env={"PYTHONPATH": BUILD_DIR / "python"})
    assert printed == "[100, 100] 4096 [False] function 0\n"
