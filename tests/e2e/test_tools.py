"""Tools under FLIP: what they see, what they may do, what they cost, and the two that FLIP ships."""

import json
import platform
import re
import shutil
from collections import Counter
from pathlib import Path

import harness
import pytest
import test_control_flow
import test_process_life
import test_registers
from checks import (
    MODES,
    NO_TAIL_CALLS,
    build_hazard,
    check_hazard,
    flip_messages,
    skip_unless_supported,
    symbol_addresses,
)
from harness import BUILD_DIR, CLANG, FLIP, LIBFLIP, PROGRAMS, Report, run_profiled, succeed

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="tools need x86-64")

INCLUDE = f"-I{BUILD_DIR / 'include'}"
EVERY_CALL = MODES["off"]


def build_tool(build, *flags):
    flags = ["-O2", "-shared", "-fPIC", INCLUDE, "-lm", *flags]
    return build("checking_tool.c", flags=flags, name="checking.so", sleds=False)


@pytest.fixture
def checked(build, tmp_path):
    """The setting that attaches the checking tool."""
    return {"FLIP_TOOL": f"{build_tool(build)}:{tmp_path}"}


@pytest.fixture(scope="module")
def told(build):
    return build("told.cc", flags=["-O2", NO_TAIL_CALLS, INCLUDE])


def seen_calls(directory):
    """Summed over the processes in which the tool has ended."""
    calls = Counter()
    for path in directory.glob("*.counts"):
        for line in path.read_text().splitlines():
            count, name = line.split(" ", 1)
            calls[name] += int(count)
    return calls


def seen_events(directory):
    """One string for each thread of each process."""
    threads = {}
    for path in directory.glob("*.events"):
        for line in path.read_text().splitlines():
            thread, event = line.split()
            threads.setdefault((path, thread), []).append(event)
    return sorted(" ".join(events) for events in threads.values())


ORDERS = {
    "catches": ["+catches +passes_on +throws -throws(inferred) -passes_on(inferred) +leaf -leaf -catches"],
    "tail_calls": ["+tail_calls -tail_calls +leaf -leaf"],
    "outlives": [
        "+outlives +opens +step -step(inferred) -opens +step(resumed) +leaf -leaf "
        "+closes -closes(inferred) -step +closes(resumed) -closes -outlives"
    ],
    "pauses": ["+pauses +stops -stops +leaf -leaf -pauses"],
    "unwanted": ["+leaf -leaf"],
    "signals": ["+signals +leaf -leaf -signals"],
    "shares": ["+shares +shared +leaf -leaf -shared -shares"],
    "forking": ["+forking +forks -forks -forking", "-forks +leaf -leaf -forking(inferred)"],
    "forking_in_tool": ["+forking_in_tool +leaf -leaf -forking_in_tool"],
    "exits": ["+exits -exits(inferred)", "+quits -quits(inferred)", "+waits -waits(inferred)(other)"],
}


@pytest.mark.parametrize("case", ORDERS)
def test_events_come_in_order(told, checked, profile, case):
    result = run_profiled([told, case], profile, env={**checked, **EVERY_CALL, "LOG_EVENTS": "1"})
    assert (result.returncode, result.stderr) == (0, "")
    assert seen_events(profile.parent) == ORDERS[case]


def test_the_compiler_rt_engine_feeds_a_tool_too(build, checked, profile):
    skip_unless_supported("-fxray-instrument")
    program = build("told.cc", flags=["-O2", NO_TAIL_CALLS, INCLUDE], engine="compiler-rt")
    settings = {**checked, **EVERY_CALL, "LOG_EVENTS": "1", "FLIP_ENGINE": "compiler-rt"}
    assert run_profiled([program, "catches"], profile, env=settings).returncode == 0
    assert seen_events(profile.parent) == ORDERS["catches"]


def test_functions_without_sleds_reach_a_tool(build, checked, profile):
    program = build("told.cc", flags=["-O2", NO_TAIL_CALLS, INCLUDE], sleds=False)
    rules = profile.parent / "some.filter"
    rules.write_text("SCOREP_REGION_NAMES_BEGIN\nEXCLUDE *\nINCLUDE works\nSCOREP_REGION_NAMES_END\n")
    settings = {**checked, **EVERY_CALL, "FLIP_PATCH_BINARY": "1", "FLIP_FILTER": rules}
    assert (
        run_profiled([program, "pays"], profile, env={**settings, "ROUNDS": 30, "LOG_EVENTS": 1}).returncode
        == 0
    )
    assert seen_events(profile.parent) == ["+works -works +works -works +works -works"]


def test_a_trace_and_a_tool_get_along(told, checked, profile):
    settings = {**checked, **EVERY_CALL, "LOG_EVENTS": "1", "FLIP_TRACE": "1"}
    assert run_profiled([told, "forking"], profile, env=settings).returncode == 0
    assert seen_events(profile.parent) == ORDERS["forking"]


def test_events_stay_balanced_when_flip_is_switched_from_outside(told, checked, profile):
    folder = profile.parent
    settings = {**checked, **EVERY_CALL, "LOG_EVENTS": "1"}
    process = harness.start(harness.under_flip([told, "lingers"], profile), env=settings, cwd=folder)

    def naps():
        return sum(path.read_text().count("+naps") for path in folder.glob("*.events"))

    try:
        for _ in range(3):
            harness.wait_until(naps, process)
            succeed([FLIP, "ctl", process.pid, "off"])
            before = naps()
            succeed([FLIP, "ctl", process.pid, "on"])
            harness.wait_until(lambda before=before: naps() > before + 2, process)
    finally:
        (folder / "done").touch()
        result = harness.finish(process)
    assert (result.returncode, result.stderr) == (0, "")
    assert seen_calls(folder) == {"lingers": 1, "naps": naps()}


HAZARDS = {**test_control_flow.HAZARDS, **test_process_life.HAZARDS, **test_registers.HAZARDS}
# With every call timed, the tool sees each of them.
FULLY_SEEN = ["arguments", "conventions", "pthread_exit_from_main", "small_stack", "cancellation"]
UNDER_STRESS = [
    *("exceptions", "longjmp_out_of_a_handler", "tier_changes", "tail_calls", "swapcontext", "sigaltstack"),
    *("fork_twice", "fork_among_threads", "vfork", "exit_from_a_worker", "threads_started_by_libc"),
    *("avx", "avx512", "errno", "floating_point_flags", "floating_point_traps"),
]


def run_hazard(build, name, profile, settings):
    hazard = HAZARDS[name]
    test_registers.skip_unless_cpu_runs(hazard)
    return check_hazard(hazard, build_hazard(build, hazard, "-O2"), profile, settings)


@pytest.mark.parametrize("name", FULLY_SEEN)
def test_a_tool_sees_every_timed_call(build, checked, profile, name):
    report = run_hazard(build, name, profile, {**checked, **EVERY_CALL})
    assert seen_calls(profile.parent) == report.calls()


@pytest.mark.parametrize("name", UNDER_STRESS)
def test_events_stay_balanced_and_the_program_unharmed(build, checked, profile, name):
    report = run_hazard(build, name, profile, {**checked, **MODES["stress"]})
    seen = seen_calls(profile.parent)
    assert seen and not seen - Counter(report.calls())


def test_a_tool_is_not_called_inside_the_programs_allocator(build, checked, profile):
    """The allocator aborts if it is re-entered. What the tool allocates is not counted as the program's."""
    program = build_hazard(build, HAZARDS["own_malloc"], "-O2")
    assert run_profiled([program], profile, env={**checked, **EVERY_CALL}).returncode == 0
    assert seen_calls(profile.parent) == {"main": 1, "allocate": 100000}
    assert 100000 <= Report(profile)["malloc"]["calls"] < 100100


def test_the_tools_time_is_flips_and_not_the_programs(told, checked, profile):
    assert run_profiled([told, "pays"], profile, env={**checked, **EVERY_CALL}).returncode == 0
    report = Report(profile)
    # The tool has burnt 100 ms in `dear`, and the program 50 ms in `works`. Load stretches both.
    works_s = report["works"]["total_s"]
    assert works_s > 0.04
    assert report["dear"]["total_s"] < (report.json["wall_s"] - works_s) / 3
    assert report.json["overhead"]["estimated"] > 1


def test_sampling_goes_on_after_a_tool_has_started_the_first_thread(told, checked, profile):
    assert run_profiled([told, "threading_in_tool"], profile, env={**checked, **EVERY_CALL}).returncode == 0
    assert Report(profile).json["samples"] > 0


def test_a_dear_tool_hears_only_of_what_the_target_pays_for(told, checked, profile):
    result = run_profiled([told, "pays"], profile, env={**checked, **MODES["3%"], "ROUNDS": 2000})
    assert result.returncode == 0
    assert Report(profile)["dear"]["calls"] == 2000
    assert 0 < seen_calls(profile.parent)["dear"] < 100


@pytest.mark.parametrize(
    ("tool", "message"),
    [
        ("nonesuch", "cannot load the tool 'nonesuch'.*cyg, energy or the path"),
        (":x", "it has no name"),
        ("libm.so.6", "does not define flip_tool_definition"),
        ("cyg", "the program lacks __cyg_profile_func_enter"),
        ("CYG:libm.so.6", "libm.so.6 lacks __cyg_profile_func_enter"),
        ("cyg:./nonesuch.so", "nonesuch.so: cannot open"),
        ("energy:speed=3", "'speed=3' is not understood"),
        ("energy:values=1/2", "give both knob=FILE and values"),
        ("energy:knob=nonesuch,values=1", "cannot use the knob nonesuch"),
        ("energy:meter=nonesuch", "cannot read the meter nonesuch"),
    ],
)
def test_a_bad_tool_stops_the_program_before_it_starts(told, profile, tool, message):
    result = harness.flip("run", "-o", profile, "--tool", tool, "--", told, "catches", cwd=profile.parent)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2 and re.search(message, line)
    assert not profile.exists()


def test_a_tool_of_a_later_version_is_refused(build, told, profile):
    result = run_profiled([told, "catches"], profile, env={"FLIP_TOOL": build_tool(build, "-DVERSION=2")})
    assert result.returncode == 2 and "is for version 2" in result.stderr


def test_a_tool_is_found_in_the_current_directory_whatever_its_name(build, told, profile):
    shutil.copy(build_tool(build), profile.parent / "my: tool.so")
    result = run_profiled([told, "catches"], profile, env={"FLIP_TOOL": "my: tool.so:.", **EVERY_CALL})
    assert result.returncode == 0 and seen_calls(profile.parent)["catches"] == 1


def test_the_header_is_c89_and_cxx():
    for language in (["-xc", "-std=c89"], ["-xc++"]):
        succeed([CLANG, *language, "-pedantic-errors", "-fsyntax-only", BUILD_DIR / "include/flip/tool.h"])


def test_the_bridge_loads_a_library_and_passes_addresses(build, told, profile):
    hooks = build("printing_hooks.c", flags=["-O2", "-shared", "-fPIC"], name="hooks.so", sleds=False)
    result = run_profiled([told, "tail_calls"], profile, env={"FLIP_TOOL": f"cyg:{hooks}", **EVERY_CALL})
    addresses = symbol_addresses(told)
    events = [line.split() for line in result.stderr.splitlines()]
    assert [(sign, int(function)) for sign, function, _ in events] == [
        (sign, addresses[name]) for name in ("tail_calls", "leaf") for sign in "+-"
    ]
    # The tail call returns to where the first call would have.
    (call_site,) = {int(site) for _, _, site in events}
    assert 0 < call_site - addresses["main"] < 4096


@pytest.mark.parametrize("path", ["./hooks.so", "hooks.so"])
def test_the_bridge_finds_its_library_from_another_directory(build, told, profile, path):
    hooks = build("printing_hooks.c", flags=["-O2", "-shared", "-fPIC"], name="hooks.so", sleds=False)
    shutil.copy(hooks, profile.parent / "hooks.so")
    result = run_profiled([told, "moves"], profile, env={"FLIP_TOOL": f"cyg:{path}", **EVERY_CALL})
    assert (result.returncode, [line[0] for line in result.stderr.splitlines()]) == (0, list("+-+-"))


def test_uftrace_records_through_the_bridge(told, profile):
    if not shutil.which("uftrace"):
        pytest.skip("uftrace is not installed")
    data = profile.parent / "uftrace.data"
    settings = {"LD_PRELOAD": LIBFLIP, "FLIP_TOOL": "cyg", "FLIP_OUTPUT": profile, **EVERY_CALL}
    record = ["uftrace", "record", "-d", data, "--force", "--no-libcall", "--no-event", told, "catches"]
    succeed(record, env=settings, cwd=profile.parent)
    replay = succeed(["uftrace", "replay", "-d", data, "-f", "none", "--no-pager", "--no-comment"])
    assert "".join(replay.split()) == "catches(){passes_on(){throws();}leaf();}"


def test_scorep_records_through_the_bridge(told, profile):
    if not shutil.which("scorep") or "clang" not in succeed(["scorep-config", "--cc"]):
        pytest.skip("there is no scorep for Clang on PATH")
    folder = profile.parent
    succeed([FLIP, "cc", CLANG, "-c", "-g", "-O2", NO_TAIL_CALLS, INCLUDE, PROGRAMS / "told.cc"], cwd=folder)
    succeed(["scorep", "--nomemory", CLANG.replace("clang", "clang++"), "told.o", "-o", "told"], cwd=folder)
    settings = {"FLIP_TOOL": "cyg", "SCOREP_EXPERIMENT_DIRECTORY": "results", **EVERY_CALL}
    result = run_profiled([folder / "told", "iterates"], profile, env=with_processor(folder, settings))
    assert (result.returncode, result.stderr) == (0, "")
    table = succeed(["scorep-score", "-r", folder / "results/profile.cubex"])
    visits = {row[-1]: row[2] for row in map(str.split, table.splitlines()) if len(row) == 7}
    assert (visits["computes"], visits["streams"], visits["leaf"]) == ("5", "5", "5,000")


def with_processor(folder, settings):
    for name, text in [("knob", "2\n"), ("meter", "5000000\n"), ("max_energy_range_uj", "7000000\n")]:
        (folder / name).write_text(text)
    return settings


@pytest.fixture(scope="module")
def iterated(told, tmp_path_factory):
    profile = tmp_path_factory.mktemp("iterated") / "told.flip"
    assert run_profiled([told, "iterates"], profile, env=with_processor(profile.parent, {})).returncode == 0
    return profile


@pytest.mark.parametrize("duration", ["15ms", "0.015 S", "0,015s", "15000us"])
def test_select_picks_the_functions_with_long_calls(iterated, duration):
    summary = json.loads(succeed([FLIP, "select", iterated, "--min-duration", duration, "--format", "json"]))
    assert summary["selected"] == ["computes", "streams"]
    assert (summary["tool"], summary["min_duration_s"]) == ("flip", 0.015)


def test_select_says_how_long_calls_take(iterated):
    result = harness.flip("select", iterated, "--min-duration", "1h", "--why", "leaf")
    assert "the longest calls take" in result.stderr
    assert re.search(r"leaf is out: its calls take \S+ on average", result.stdout)


@pytest.mark.parametrize("duration", ["100", "ms", "-1s", "3 days"])
def test_select_refuses_an_unclear_duration(iterated, duration):
    result = harness.flip("select", iterated, f"--min-duration={duration}")
    assert result.returncode != 0 and "is not a time with a unit" in result.stderr


def test_the_energy_tool_tunes_the_selected_functions(told, iterated, profile):
    folder = profile.parent
    summary = succeed([FLIP, "select", iterated, "--min-duration", "15ms", "-o", folder / "long.filter"])
    assert re.search(r"(?m)^ +\S+s +5  computes$", summary)
    tool = "energy:knob=knob,values=1/2/3,meter=meter"
    settings = with_processor(folder, {"FLIP_TOOL": tool, "FLIP_FILTER": "long.filter", **EVERY_CALL})
    result = run_profiled([told, "iterates"], profile, env=settings)
    assert result.returncode == 0 and flip_messages(result) == []
    # Each phase tries the three values, and then gets its best.
    assert result.stdout.split() == list("1122333131")
    rows = [line.split() for line in result.stderr.splitlines()[1:]]
    assert [[row[0], *row[2:]] for row in rows] == [
        ["5", "8.000", "3", "computes"],
        ["5", "8.000", "1", "streams"],
    ]
    assert (folder / "knob").read_text() == "2\n"


def test_the_energy_tool_never_shows_a_missing_meter_as_zero(told, profile):
    if Path("/sys/class/powercap/intel-rapl:0/energy_uj").exists():
        pytest.skip("this machine has a meter")
    result = run_profiled([told, "tail_calls"], profile, env={"FLIP_TOOL": "energy", **EVERY_CALL})
    assert re.search(r"(?m)^ +1 +\S+ +unavailable +- +leaf$", result.stderr)
