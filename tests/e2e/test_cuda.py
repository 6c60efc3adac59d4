"""The back end for CUDA, with calls and records played through CUPTI's own structures."""

import csv
import os
import random
import re
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest
from device_records import BLOCKS, COUNT_IS_ESTIMATED, IN_GRAPH, read_devices, read_spans
from harness import (
    BUILD_DIR,
    FLIP,
    REPOSITORY,
    Report,
    finish,
    run,
    run_profiled,
    start,
    succeed,
    under_flip,
    wait_until,
)

RECORDED = REPOSITORY.parent / "shared/samples/cupti/h100.tsv"
CAPTURED_STREAM, PINNED = 99, 4096  # As in cupti_stand_in.h.


@pytest.fixture(scope="module")
def cuda_flags(build):
    if not (BUILD_DIR / "lib/flip/libflip-cupti.so").exists():
        pytest.skip("this build has no back end for CUDA")
    cache = (BUILD_DIR / "CMakeCache.txt").read_text()
    folders = re.findall(r"^FLIP_CU(?:DA|PTI)_INCLUDE:PATH=(.*)", cache, re.MULTILINE)
    if not any(
        "CUpti_ActivityKernel10" in path.read_text()
        for folder in folders
        for path in Path(folder).glob("cupti_activity.h")
    ):
        pytest.skip("the stand-in has the structures of CUDA 13")
    flags = ["-O1", *(f"-isystem{folder}" for folder in folders)]
    flags.append(f"-I{REPOSITORY}/include")
    # CUPTI's comes first, so that the player's calls of the stand-in reach it.
    for name in ("libcupti.so.13", "libcuda.so.1"):
        library = build(
            "cupti_stand_in.cc",
            flags=[*flags[:3], "-shared", "-fPIC", f"-Wl,-soname,{name}"],
            name=name,
            sleds=False,
        )
        flags += [library, f"-Wl,-rpath,{library.parent}"]
    return flags


@pytest.fixture
def player(build, cuda_flags, tmp_path):
    def command(lines, sleds=True):
        (tmp_path / "script").write_text("".join(f"{line}\n" for line in lines))
        return [build("cupti_player.cc", flags=cuda_flags, sleds=sleds), tmp_path / "script"]

    return command


def call(name, number, kernel="-", *, by="first", size=0, stream=0, host=PINNED, result=0, ns=0):
    return f"{by} {name} {number} {kernel} {size} {stream} {host} {result} {ns}"


def record(number, name, begin, end, *, kind="kernel", stream=7, size=0, verb="record"):
    return f"{verb} {kind} {name} {number} {stream} {size} {begin} {end}"


def launch(number, name, begin, end, **options):
    return [call("cuLaunchKernel", number, name, **options), record(number, name, begin, end)]


def play(command, profile, **settings):
    result = run_profiled(command, profile, env=settings)
    assert result.returncode == 0, result.stderr
    return (
        read_devices(profile),
        [line for line in result.stderr.splitlines() if "GPU" in line],
        result.stdout,
    )


def script_of_recording(rows):
    """The recording lacks the arguments and results of calls, which its records and its program tell."""
    records = {int(row["correlation"]): row for row in rows if row["kind"] in ("kernel", "memcpy", "memset")}
    fill = {"kernel": "_Z4FillPdi"}
    known = {
        18: fill | {"result": 1},
        25: fill | {"stream": CAPTURED_STREAM},
        28: {"kernel": "_Z5ScaleILi3EEvPdi", "stream": CAPTURED_STREAM},
        29: {"size": 4096, "stream": CAPTURED_STREAM},
        1419: {"size": 8, "host": 1},
    }
    yield "start"
    for row in rows:
        number, size = int(row["correlation"]), max(int(row["bytes"]), 0)
        if row["kind"] == "driver":
            answer = records.get(number, {"kind": "", "bytes": 0})
            told = {"kernel": answer["name"]} if answer["kind"] == "kernel" else {"size": answer["bytes"]}
            if row["name"] == "cuGraphLaunch":
                told = {}
            yield call(
                row["name"],
                number,
                by="first" if row["thread"] == "0" else "thread",
                **known.get(number, told),
            )
        elif row["kind"] in ("kernel", "memcpy", "memset"):
            name = row["name"].split()[0].removeprefix("copyKind=") if row["name"] else "-"
            yield record(
                number,
                name,
                row["start_ns"],
                row["end_ns"],
                kind=row["kind"],
                stream=row["stream"],
                size=size,
            )


@pytest.mark.skipif(not RECORDED.exists(), reason="the recording of a real GPU is not at hand")
def test_recording_of_a_real_gpu_gives_its_programs_work(player, profile):
    rows = list(csv.DictReader(RECORDED.read_text().splitlines(), delimiter="\t"))
    found, warnings, _ = play(player(script_of_recording(rows)), profile)
    assert warnings == []

    kernels = found.kernels("count")
    assert [kernels[name] for name in ("_Z4FillPdi", "_Z5ScaleILi2EEvPdi", "_Z5ScaleILi3EEvPdi")] == [4, 4, 3]
    assert kernels.total() == 14
    assert found.kernels("timed") == kernels
    assert +found.kernels("failed") == {"_Z4FillPdi": 1}
    assert found.total("kernel", under="other_thread")["device_ns"] == 2429164 - 2420044
    assert found.total("kernel", flags=IN_GRAPH)["count"] == 6
    half_mib = 1 << 19
    expected = {
        "to device": (1, half_mib),
        "to host": (5, half_mib + 3 * 4096 + 8),
        "on device": (1, half_mib),
        "fill": (1, half_mib),
        "graph": (3, 0),
        "wait": (5, 0),
    }
    assert {kind: (found.total(kind)["count"], found.total(kind)["bytes"]) for kind in expected} == expected
    assert found.total("to host", flags=BLOCKS)["bytes"] == 8  # Only that one is into pageable memory.

    spans = sorted(
        (int(row["start_ns"]), int(row["end_ns"]), row["kind"], row["name"])
        for row in rows
        if row["stream"] != "-1"
    )
    times, busy_ns, busy_until = Counter(), 0, 0
    for begin, end, kind, name in spans:
        times[name if kind == "kernel" else None] += end - begin
        busy_ns += max(end - max(begin, busy_until), 0)
        busy_until = max(busy_until, end)
    assert found.total()["device_ns"] == times.total() > busy_ns == found.devices[0]["busy_ns"]
    del times[None]
    assert found.kernels("device_ns") == times


def test_many_launches_are_counted_exactly_and_timed_in_part(player, profile):
    lines, true_ns, now = ["start"], Counter(), 0
    rng = random.Random(1)
    for number in range(1, 120_001):
        name = "rare" if number in (70_001, 90_001) else ("steady", "uneven", "steady")[number % 3]
        ns = {"rare": 90_000, "steady": 2000, "uneven": rng.randrange(1000, 9000)}[name]
        ns *= 50 if number == 1 else 1  # A first launch is cold, and must not stand for the others.
        lines += launch(number, name, now, now + ns, by="first" if number % 5 == 0 else "second", ns=4000)
        true_ns[name] += ns
        now += ns + 100
    found, warnings, _ = play(player(lines), profile)

    assert warnings == []
    assert [found.total(under=caller)["count"] for caller in ("first", "second")] == [24_000, 96_000]
    assert found.total()["timed"] < 60_000
    for name in ("rare", "steady"):
        assert found.total(name=name)["device_ns"] == pytest.approx(true_ns[name], rel=1e-4)
    uneven = found.total(name="uneven")
    assert 0 < uneven["error_ns"] < 0.15 * true_ns["uneven"]
    assert uneven["device_ns"] == pytest.approx(true_ns["uneven"], abs=3 * uneven["error_ns"])
    (device,) = found.devices
    assert device["busy_ns"] == pytest.approx(true_ns.total(), abs=3 * device["busy_error_ns"])


@pytest.mark.parametrize("changes", [False, True])
def test_untimed_launches_of_a_graph_hold_what_the_timed_one_did(player, profile, changes):
    lines = ["start"]
    for number in range(1, 101):
        lines += [call("cuGraphLaunch", number), record(number, "a", 0, 10), record(number, "a", 10, 40)]
        lines += [record(number, 1, 40, 45, kind="memcpy", size=64)]
        lines += [call("cuGraphExecUpdate_v2", 0)] if changes and number == 50 else []
    found, _, _ = play(player(lines), profile, FLIP_OVERHEAD_TARGET=0)
    kernels = found.total("kernel", "a", under="first", flags=IN_GRAPH)
    assert (kernels["count"], kernels["timed"], kernels["device_ns"]) == (200, 2, 4000)
    assert found.total("to device")["bytes"] == 6400
    assert found.total(flags=COUNT_IS_ESTIMATED)["count"] == (300 if changes else 0)


def test_graph_is_timed_in_part_although_unrecorded_launches_spoil_the_latest_record(player, profile):
    lines = ["start"]
    for number in range(1, 20_001):
        lines += [
            call("cuGraphLaunch", number, ns=4000),
            record(number, "a", 100 * number, 100 * number + 30),
        ]
    found, _, _ = play(player(lines), profile)
    kernels = found.total("kernel", "a", flags=IN_GRAPH)
    assert kernels["timed"] < kernels["count"] == 20_000
    assert kernels["device_ns"] == pytest.approx(20_000 * 30, rel=1e-4)


def test_waits_are_measured_and_tell_whether_one_launch_came_before(player, profile):
    lines = ["start", *launch(1, "k", 0, 5), call("cuCtxSynchronize_v2", 2, ns=3_000_000)]
    lines += [
        *launch(3, "k", 5, 9),
        *launch(4, "k", 9, 12),
        call("cuStreamSynchronize", 5),
        call("cuStreamSynchronize", 6),
    ]
    found, _, _ = play(player(lines), profile)
    waits = found.total("wait", flags=BLOCKS)
    assert (waits["count"], waits["after_one_launch"]) == (3, 1)
    assert found.total(name="cuCtxSynchronize")["waiting_ns"] > 2_900_000


def test_reset_leaves_out_earlier_launches_whose_records_come_late(player, profile):
    lines = ["start", call("cuLaunchKernel", 1, "k"), call("cuGraphLaunch", 2), "reset"]
    lines += [record(1, "k", 0, 9000), record(2, "part", 9000, 9500), *launch(3, "k", 10_000, 10_040)]
    lines += [call("cuGraphLaunch", 4), record(4, "part", 11_000, 11_007)]
    found, _, _ = play(player(lines), profile)
    assert found.kernels("count") == {"k": 1, "part": 1}
    assert found.kernels("device_ns") == {"k": 40, "part": 7}
    assert found.devices[0]["busy_ns"] == 47


def test_dropped_records_are_reported_and_their_time_is_estimated(player, profile):
    lines = [
        "start",
        *launch(1, "k", 0, 500),
        call("cuLaunchKernel_ptsz", 2, "k"),
        record(2, "k", 500, 900, verb="drop"),
    ]
    lines += [call("cuLaunchKernel", 3, "k"), record(3, "k", 900, 950, verb="drop")]
    found, _, _ = play(player(lines), profile)
    assert found.dropped == 2
    assert (found.total()["count"], found.total()["timed"]) == (3, 1)
    assert "CUPTI has dropped" in succeed([FLIP, "report", profile])


def test_samples_tell_which_function_ran_while_the_device_was_idle(player, profile):
    lines = ["start", call("cuLaunchKernel", 1, "k"), "beside_device 200", "without_device 200"]
    found, _, _ = play(player(lines), profile)
    assert found.idle_ns("without_device") > 1.5e8
    assert found.idle_ns("beside_device") < 0.2 * found.idle_ns("without_device")


def test_program_without_sleds_gets_its_kernels_and_their_spans(player, profile):
    lines = [
        "start",
        *launch(1, "k", 1000, 2000),
        call("cuMemsetD8_v2", 2, size=9),
        record(2, "-", 3000, 9000, kind="memset", stream=8, size=9),
    ]
    found, _, _ = play(player(lines, sleds=False), profile, FLIP_TRACE=1)
    assert found.total("kernel", under="first")["device_ns"] == 1000
    assert [(device["model"], device["identity"]) for device in found.devices] == [("Stand-in", "a7" * 16)]
    kernel, fill = sorted(read_spans(profile), key=lambda span: span["begin"])
    assert [(span["name"], span["stream"], span["bytes"]) for span in (kernel, fill)] == [
        ("k", 7, 0),
        ("cuMemsetD8", 8, 9),
    ]
    assert fill["end"] - fill["begin"] == pytest.approx(6 * (kernel["end"] - kernel["begin"]), rel=0.01)


def test_snapshots_of_a_running_job_hold_its_kernels(player, profile):
    job = start(
        under_flip(player(["start", *launch(1, "k", 0, 700), "pause"]), profile),
        env={"FLIP_SNAPSHOT_INTERVAL": "0.1s"},
    )
    try:
        wait_until(lambda: read_devices(profile).total()["device_ns"] == 700, job)
    finally:
        os.killpg(job.pid, signal.SIGKILL)
        finish(job)
    assert Report(profile).calls()["first"] == read_devices(profile).total()["count"] == 1


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"STAND_IN_IS_HELD": 1}, "another profiler or a debugger holds CUPTI"),
        ({"STAND_IN_VERSION": 26}, "this CUPTI belongs to CUDA 12"),
        ({"CUDA_INJECTION64_PATH": "libm.so.6"}, "another profiler is in CUDA_INJECTION64_PATH"),
        ({"FLIP_GPU": "off"}, None),
    ],
)
def test_without_cupti_there_is_one_line_and_the_hosts_profile(player, profile, settings, words):
    found, warnings, _ = play(player(["start", *launch(1, "k", 0, 5)]), profile, **settings)
    assert [words in line for line in warnings] == ([True] if words else [])
    assert found.rows == []
    assert Report(profile).calls()["first"] == 1


@pytest.mark.parametrize("before", [True, False])
def test_programs_own_use_of_cupti_comes_first(player, profile, before):
    work = ["start", *launch(1, "k", 0, 5)]
    lines = ["subscribe", *work] if before else [*work, "subscribe", *launch(2, "k", 5, 9)]
    found, warnings, output = play(player(lines), profile)
    assert output == "0\n"
    assert ["the program uses CUPTI itself" in line for line in warnings] == [True]
    assert found.total()["device_ns"] == (0 if before else 5)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on PATH")
@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this machine has a driver")
def test_machine_without_a_driver_gets_one_line(tmp_path, profile):
    source = tmp_path / "app.cu"
    source.write_text(
        "__global__ void k() {}\nint main() { k<<<1, 1>>>(); return cudaGetLastError() == cudaSuccess; }"
    )
    succeed([FLIP, "cc", "nvcc", source, "-o", tmp_path / "app"])
    _, warnings, _ = play([tmp_path / "app"], profile)
    assert ["this machine has no NVIDIA driver" in line for line in warnings] == [True]
    assert Report(profile).calls()["main"] == 1
    skipped = run([REPOSITORY / "scripts/check-gpu"])
    assert (skipped.returncode, skipped.stdout.startswith("skipped: ")) == (0, True)
