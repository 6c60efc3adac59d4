"""Reads libflip.so's machine code: what runs at a sled must leave vector registers and libc alone."""

import platform
import re
from collections import defaultdict
from pathlib import Path

import pytest
from harness import LIBFLIP, Report, run_profiled, succeed

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="reads x86-64 instructions")

ENTRY_POINTS = (
    "general_enter",
    "general_exit",
    "general_tail_exit",
    "flip::runtime::HandleXRayEvent(int, int)",
    # The services' hooks that run at sleds.
    "flip::runtime::TraceCall(flip::runtime::ThreadState&, flip::runtime::CallEvent const&)",
    "flip::runtime::BeginThreadsMetrics(flip::runtime::ThreadState&)",
    "flip::runtime::ReadMetrics(flip::runtime::ThreadState&)",
    "flip::runtime::SkipOwnMetrics(flip::runtime::ThreadState&)",
)
# Its wrapper only jumps to the vDSO. Only machines without a usable TSC get there.
ALLOWED_LIBC = {"clock_gettime@plt"}
# Reached only by a bug, and then the process ends.
NEVER_RETURNS = re.compile(r"__throw_|terminate|_Unwind_Resume|__cxa_")


def code_at_sleds():
    bodies = defaultdict(list)
    name = None
    for line in succeed(["objdump", "-dC", "--no-show-raw-insn", LIBFLIP]).splitlines():
        if header := re.fullmatch(r"[0-9a-f]+ <(.*)>:", line):
            name = header[1]
        elif "\t" in line:
            bodies[name].append(line.split("\t", 1)[1])

    reached, pending = {}, list(ENTRY_POINTS)
    while pending:
        name = pending.pop()
        if name in reached or NEVER_RETURNS.search(name):
            continue
        assert name in bodies
        reached[name] = [] if name.endswith("@plt") else bodies[name]
        for instruction in reached[name]:
            if branch := re.fullmatch(r"(?:call|j\w+) +[0-9a-f]+ <(.*?)(?:\+0x[0-9a-f]+)?>", instruction):
                pending.append(branch[1])
    return reached


def test_code_at_sleds_uses_no_vector_or_x87_register_and_no_libc():
    code = code_at_sleds()
    assert any("Unwinder::Walk" in name for name in code)
    assert [
        name for name, body in code.items() if re.search(r"%[xyz]?mm|%st|\*.*%rip", "\n".join(body))
    ] == []
    assert {name for name in code if name.endswith("@plt")} <= ALLOWED_LIBC


def has_steady_tsc():
    """The kernel lists its clocks from the best down, and withdraws a TSC that fails its tests."""
    sources = Path("/sys/devices/system/clocksource/clocksource0/available_clocksource")
    clocks = sources.read_text().split() if sources.exists() else []
    return clocks[:1] == ["tsc"] or ("tsc" in clocks and "nonstop_tsc" in Path("/proc/cpuinfo").read_text())


@pytest.mark.skipif(not has_steady_tsc(), reason="this machine has no steady TSC, which the fast path needs")
@pytest.mark.parametrize(("target", "added"), [("0", [0, 0]), ("off", [101, 157])])
def test_instructions_that_flip_adds_to_a_call_and_to_a_tail_call(build, profile, target, added):
    program = build("count_steps.c")
    result = run_profiled([program], profile, env={"FLIP_OVERHEAD_TARGET": target})
    assert Report(profile).json["clock"] == "tsc"
    pairs = zip(result.stdout.split(), succeed([program]).split(), strict=True)
    assert [int(profiled) - int(idle) for profiled, idle in pairs] == added
