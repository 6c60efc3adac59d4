"""The checks that need a real GPU. scripts/check-gpu runs them; docs/gpu.md says how."""

from __future__ import annotations

import argparse
import os
import shlex
import shutil
import signal
import statistics
import sys
import tempfile
import time
import traceback
from pathlib import Path

import harness
from device_records import COUNT_IS_ESTIMATED, IN_GRAPH, read_devices, read_spans
from harness import FLIP, PROGRAMS, run, succeed

TARGET = 0.03
PYTORCH = """
import sys, torch
x = torch.ones(512, 512, device="cuda")
for _ in range(1000):
    y = torch.tanh(x)
if sys.argv[1] == "profiler":
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        torch.tanh(x).sum().item()
    assert any("tanh" in event.key for event in profiler.key_averages())
print((x @ x).cpu().sum().item())
"""


class Checks:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.failures = 0
        self.program = folder / "gpu_work"

    def expect(self, what, holds, seen):
        self.failures += not holds
        print(f"| {what} | {seen} | {'holds' if holds else 'FAILS'} |", flush=True)

    def equal(self, what, seen, expected):
        self.expect(what, seen == expected, seen if seen == expected else f"{seen}, not {expected}")

    def profile(self, name, command, *options, cwd=None, env=None):
        """Returns the profile's devices, and FLIP's warnings about them."""
        path = self.folder / f"{name}.flip"
        result = run([FLIP, "run", *options, "-o", path, "--", *command], cwd=cwd, env=env)
        assert result.returncode == 0, result
        lines = [line for line in result.stderr.splitlines() if line.startswith("flip") and "GPU" in line]
        return read_devices(path), lines

    def scene(self, scene, *options, name=None):
        return self.profile(name or scene, [self.program, scene], *options)

    def build(self):
        source = PROGRAMS / "gpu_work.cu"
        succeed(
            [
                FLIP,
                "cc",
                "nvcc",
                "-O2",
                "-g",
                "-arch=native",
                source,
                "-lcublas",
                "-lcupti",
                "-o",
                self.program,
            ]
        )

    def known_work(self):
        found, warnings = self.scene("known")
        self.equal("warnings", warnings, [])

        def counted(*arguments, **keywords):
            total = found.total(*arguments, **keywords)
            return total["count"], total["bytes"]

        copies = {
            "to device": (3, 2**20 + 1700),
            "to host": (2, 3050),
            "on device": (1, 4096),
            "fill": (2, 2**16 + 777),
            "wait": (1, 0),
        }
        for kind, expected in copies.items():
            self.equal(f"count and bytes: {kind}", counted(kind, under="copies"), expected)
        for caller, launches in {"first_caller": 10_000, "second_caller": 20_000, "other_thread": 1}.items():
            waits = found.total("wait", under=caller)
            seen = found.total("kernel", under=caller)["count"], waits["count"], waits["after_one_launch"]
            self.equal(f"launches, waits, and waits after a launch: {caller}", seen, (launches,) * 3)
        self.equal("a failed launch is not counted", found.total(under="refused")["count"], 0)
        self.equal("a graph's launches", counted("graph"), (20_000, 0))
        self.equal(
            "a graph's kernels",
            sorted(
                row.figures["count"] for row in found.rows if row.kind == "kernel" and "graph" in row.path
            ),
            [20_000, 40_000],
        )
        self.equal("a graph's copies", counted("to host", under="graph"), (20_000, 20_000 * 4096))
        self.equal("estimated counts", found.total(flags=IN_GRAPH | COUNT_IS_ESTIMATED)["count"], 0)
        self.equal("cuBLAS's kernels", found.total("kernel", under="blas")["count"], 10)
        self.all_have_times("known", found)
        self.agrees_with_full_record(
            "known", found, self.scene("known", "--target", "off", name="known-off")[0]
        )

    def all_have_times(self, name, found):
        work = [row for row in found.rows if row.kind not in ("wait", "graph") and row.figures["count"]]
        self.equal(
            f"{name}: work without a time", [row.name for row in work if not row.figures["device_ns"]], []
        )

    def agrees_with_full_record(self, name, found, full):
        self.expect(
            f"{name}: counts are those of `--target off`",
            found.kernels("count") == full.kernels("count"),
            found.total("kernel")["count"],
        )
        self.equal(
            f"{name}: untimed at `--target off`",
            full.total("kernel")["count"] - full.total("kernel")["timed"],
            0,
        )
        times, true = found.kernels("device_ns"), full.kernels("device_ns")
        off = {kernel: times[kernel] / ns - 1 for kernel, ns in true.items() if ns > 0.01 * true.total()}
        worst = max(off, key=lambda kernel: abs(off[kernel]))
        timed = found.total("kernel")["timed"] / found.total("kernel")["count"]
        self.expect(
            f"{name}: {len(off)} kernels above 1% are within 2%",
            abs(off[worst]) <= 0.02,
            f"{off[worst]:+.2%} at worst, for {worst[:50]}; {timed:.1%} timed",
        )
        busy = found.devices[0]["busy_ns"] / full.devices[0]["busy_ns"] - 1
        self.expect(f"{name}: the busy time is within 3%", abs(busy) <= 0.03, f"{busy:+.2%}")

    def many_launches(self):
        found, _ = self.scene("many")
        self.equal("many: launches", sorted(found.kernels("count").values()), [30, 150_000, 150_000])
        self.agrees_with_full_record("many", found, self.scene("many", "--target", "off", name="many-off")[0])
        self.all_have_times("many at target 0", self.scene("many", "--target", "0", name="many-0")[0])

    def streams(self):
        found, _ = self.scene("streams", "--trace")
        share = found.devices[0]["busy_ns"] / found.total("kernel")["device_ns"]
        self.expect(
            "two streams count once", 0.49 < share < 0.55, f"busy for {share:.1%} of the kernels' time"
        )
        spans = read_spans(self.folder / "streams.flip")
        self.equal(
            "spans and streams in the trace", (len(spans), len({span["stream"] for span in spans})), (20, 2)
        )
        self.equal(
            "spans that end before their launch", sum(span["end"] < span["launch"] for span in spans), 0
        )

    def idle_device(self):
        found, _ = self.scene("idle")
        beside, without = (found.idle_ns(name) / 1e9 for name in ("beside_device", "without_device"))
        self.expect(
            "idle for 0 s of one function, and 0.4 s of another",
            beside < 0.02 and 0.35 < without < 0.45,
            f"{beside:.3f} s, {without:.3f} s",
        )

    def killed_job(self):
        path = self.folder / "killed.flip"
        job = harness.start(
            [FLIP, "run", "--snapshot-interval", "1s", "-o", path, "--", self.program, "endless"]
        )
        try:
            harness.wait_until(lambda: read_devices(path).total("kernel")["timed"] > 2000, job)
        finally:
            os.killpg(job.pid, signal.SIGKILL)
            harness.finish(job)
        total = read_devices(path).total("kernel")
        self.expect(
            "a killed job keeps its kernels",
            total["device_ns"] > 0,
            f"{total['count']} in {total['device_ns'] / 1e9:.2f} s",
        )

    def other_holders(self):
        for scene, launches in {"holds-cupti": 0, "takes-cupti": 1}.items():
            found, warnings = self.scene(scene)
            self.expect(
                f"{scene}: one line",
                len(warnings) == 1 and found.total("kernel")["count"] == launches,
                warnings,
            )
        # A profiler that the driver starts first, and whose library FLIP does not know.
        _, warnings = self.profile(
            "injected", [self.program, "two"], env={"CUDA_INJECTION64_PATH": "libm.so.6"}
        )
        self.expect("another injected profiler: one line", len(warnings) == 1, warnings)

    def pytorch(self):
        if run([sys.executable, "-c", "import importlib.util as u; assert u.find_spec('torch')"]).returncode:
            print(f"| PyTorch | {sys.executable} does not have it | skipped |")
            return
        found, _ = self.profile("pytorch", [sys.executable, "-c", PYTORCH, "plain"])
        self.equal("PyTorch's tanh kernels", found.total("kernel", "tanh")["count"], 1000)
        self.equal("PyTorch's bytes to the host", found.total("to host")["bytes"], 512 * 512 * 4)
        self.all_have_times("PyTorch", found)
        _, warnings = self.profile("pytorch-profiler", [sys.executable, "-c", PYTORCH, "profiler"])
        self.expect("PyTorch's own profiler works: one line", len(warnings) == 1, warnings)

    def application(self, words, rounds):
        command = shlex.split(words)
        program = Path(command[0]).resolve()
        name, command[0] = program.name, program
        found, _ = self.profile(name, command, cwd=program.parent)
        full, _ = self.profile(f"{name}-off", command, "--target", "off", cwd=program.parent)
        self.all_have_times(name, found)
        self.agrees_with_full_record(name, found, full)

        # The second plain run tells the noise. The order turns, so that none always follows the same one.
        variants = [command, command, [FLIP, "run", "-o", self.folder / f"{name}-timed.flip", "--", *command]]
        times = [[], [], []]
        for turn in range(rounds):
            for i in (turn % 3, (turn + 1) % 3, (turn + 2) % 3):
                begin = time.perf_counter()
                succeed(variants[i], cwd=program.parent)
                times[i].append(time.perf_counter() - begin)
        ratios = sorted(2 * flip / (a + b) for a, b, flip in zip(*times, strict=True))
        noise = statistics.median(abs(a / b - 1) for a, b, _ in zip(*times, strict=True))
        ratio = statistics.median(ratios)
        seen = f"{ratio:.3f} ({ratios[0]:.3f} to {ratios[-1]:.3f}) of {statistics.median(times[0]):.1f} s"
        seen += f"; plain runs differ by {noise:.1%}"
        self.expect(f"{name}: within the target plus one point", ratio <= 1 + TARGET + 0.01, seen)

    def attempt(self, check, *arguments):
        try:
            check(*arguments)
        except Exception:
            traceback.print_exc()
            self.expect(check.__name__, False, "it did not run to its end")


def reason_to_skip():
    if not (harness.BUILD_DIR / "lib/flip/libflip-cupti.so").exists():
        return f"{harness.BUILD_DIR} has no back end for CUDA"
    if not shutil.which("nvidia-smi") or run(["nvidia-smi", "-L"]).returncode != 0:
        return "nvidia-smi finds no GPU"
    return None if shutil.which("nvcc") else "nvcc is not on PATH"


def main():
    parser = argparse.ArgumentParser(
        prog="scripts/check-gpu", description="Runs the checks that need an NVIDIA GPU."
    )
    parser.add_argument(
        "commands",
        nargs="*",
        metavar="COMMAND",
        help="a built program with its arguments, as one word; it runs in its own folder",
    )
    parser.add_argument("--rounds", type=int, default=6, help="the paired runs of each (6)")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to leave the profiles")
    options = parser.parse_args()
    if reason := reason_to_skip():
        print(f"skipped: {reason}")
        return 0
    with tempfile.TemporaryDirectory() as temporary:
        checks = Checks((options.keep or Path(temporary)).resolve())
        checks.folder.mkdir(parents=True, exist_ok=True)
        checks.build()
        print("| Check | Seen | |\n|---|---|---|")
        for check in (
            checks.known_work,
            checks.many_launches,
            checks.streams,
            checks.idle_device,
            checks.killed_job,
            checks.other_holders,
            checks.pytorch,
        ):
            checks.attempt(check)
        for command in options.commands:
            checks.attempt(checks.application, command, options.rounds)
    return 1 if checks.failures else 0


if __name__ == "__main__":
    sys.exit(main())
