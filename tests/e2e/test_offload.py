"""OpenMP's target constructs, with LLVM's real runtime and its host devices."""

from pathlib import Path

import pytest
from device_records import read_devices, read_spans
from harness import CLANG, Report, run_profiled, succeed


@pytest.fixture(scope="module")
def flags():
    libraries = Path(succeed([CLANG, "-print-resource-dir"]).strip()).parents[1]
    if (
        not (libraries / "libomptarget.so").exists()
        or not (libraries.parent / "bin/clang-linker-wrapper").exists()
    ):
        pytest.skip(f"{CLANG} cannot offload")
    return [
        "-O2",
        "-fopenmp",
        f"-fopenmp-targets={succeed([CLANG, '-dumpmachine']).strip()}",
        f"-Wl,-rpath,{libraries}",
    ]


def profile_offload(program, kernels, profile, **settings):
    result = run_profiled([program, kernels], profile, env={"OMP_TARGET_OFFLOAD": "mandatory"} | settings)
    assert (result.returncode, result.stdout) == (0, "7\n"), result.stderr
    return read_devices(profile)


@pytest.mark.parametrize(("target", "sleds"), [("3%", True), ("0", True), ("off", True), ("3%", False)])
def test_counts_and_bytes_are_exact_under_their_callers(build, flags, profile, target, sleds):
    found = profile_offload(
        build("offload.c", flags=flags, sleds=sleds), 100_000, profile, FLIP_OVERHEAD_TARGET=target
    )

    def counted(kind, under):
        total = found.total(kind, under=under)
        return total["count"], total["bytes"]

    assert [counted(kind, "scale") for kind in ("to device", "kernel", "to host")] == [
        (7, 56_000),
        (7, 0),
        (7, 56_000),
    ]
    assert [counted(kind, "resident") for kind in ("to device", "kernel", "to host")] == [
        (1, 800),
        (1, 0),
        (1, 80),
    ]
    by_caller = {"first": 25_000, "second": 75_000, "team_one": 20, "team_two": 40}
    assert {caller: found.total("kernel", "_tiny_l", caller)["count"] for caller in by_caller} == by_caller
    assert [device["number"] for device in found.devices] == [0, 1]
    on_second_device = [row for row in found.rows if found.devices[row.device]["number"] == 1]
    assert sum(row.figures["count"] for row in on_second_device) == 9

    assert all(row.figures["device_ns"] > 0 for row in found.rows)
    slow = found.total("kernel", "_resident_l")
    assert slow["waiting_ns"] == slow["device_ns"] > 19e6
    assert (found.total()["timed"] == found.total()["count"]) == (target == "off")
    assert found.idle_ns("on_host") > 0
    if sleds:
        assert Report(profile).calls()["tiny"] == 100_060


def test_trace_holds_every_timed_kernel(build, flags, profile):
    profile_offload(
        build("offload.c", flags=flags), 30_000, profile, FLIP_OVERHEAD_TARGET="off", FLIP_TRACE=1
    )
    # The forked child has a trace too, without any.
    for trace in sorted(profile.glob("*.trace"), key=lambda path: path.stat().st_size)[:-1]:
        trace.unlink()
    spans = read_spans(profile)
    assert sum("_tiny_l" in span["name"] for span in spans) == 30_060
    assert sum(span["bytes"] for span in spans if span["kind"] == "to host") == 56_080
