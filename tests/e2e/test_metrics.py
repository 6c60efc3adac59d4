"""FLIP_METRICS, from the setting to `flip report --counters`."""

import csv
import json
import re
import shutil
import time

import pytest
import test_control_flow
import test_process_life
import test_registers
from checks import (
    MODES,
    PAGE_FAULT_EVENT,
    build_hazard,
    check_flat_memory,
    check_hazard,
    flip_messages,
    skip_unless_counted,
)
from harness import (
    BUILD_DIR,
    FLIP,
    LIBFLIP,
    REPOSITORY,
    TIME_LIMIT_S,
    Report,
    facts,
    flip,
    run,
    run_profiled,
    succeed,
)

HELPER = BUILD_DIR / "lib" / "flip" / "flip-papi"
FAULTS = "perf::PAGE-FAULTS"
CLOCK = "perf::TASK-CLOCK"
CYCLE_EVENT, INSTRUCTION_EVENT, RAW_TYPE = (0, 0), (0, 1), 4
INNER = '=inner, "quoted"'
FLAGS = ["-O2", "-fno-optimize-sibling-calls", f"-I{REPOSITORY / 'include'}"]


def skip_unless_papi_has(build, *components):
    working = succeed([build("papi_components.c", flags=["-lpapi"], sleds=False)]).split()
    if not set(components) & set(working):
        pytest.skip(f"PAPI has no working {' or '.join(components)} component here")


@pytest.fixture
def program(build):
    skip_unless_counted(PAGE_FAULT_EVENT)
    return build("metrics.c", flags=FLAGS)


@pytest.fixture
def fake_papi(build, program, tmp_path):
    (needed,) = re.findall(r"\[(libpapi\S*)\]", succeed(["readelf", "-d", HELPER]))
    library = build("fake_papi.c", flags=["-shared", "-fPIC"], name=needed, sleds=False)
    (tmp_path / "socket").write_bytes(bytes(4096))
    return {"LD_LIBRARY_PATH": library.parent, "FAKE_SOCKET": tmp_path / "socket"}


class Counters:
    def __init__(self, profile, *options):
        self.json = json.loads(succeed([FLIP, "report", profile, "--counters", "--format", "json", *options]))
        self.metrics = {metric["name"]: metric for metric in self.json["metrics"]}
        self.run = self.json["run"]

    def __getitem__(self, name):
        (found,) = (row for row in self.json["regions"] + self.json["functions"] if row["name"] == name)
        return found


def count(program, case, profile, metrics=FAULTS, target="off", **env):
    result = run_profiled(
        [program, case], profile, env={"FLIP_METRICS": metrics, "FLIP_OVERHEAD_TARGET": target, **env}
    )
    assert result.returncode == 0, result.stderr
    return result, Counters(profile)


def about(pages):
    return pytest.approx(pages, rel=0.01)


@pytest.mark.parametrize("target", ["3%", "off"])
def test_regions_report_the_pages_that_they_touch(program, profile, target):
    result = flip(
        "run", "-o", profile, "--target", target, "--metrics", "software", "--", program, "touches_pages"
    )
    assert (result.returncode, result.stderr) == (0, "")
    counters = Counters(profile)
    regions = {region["name"]: region["total"][FAULTS] for region in counters.json["regions"]}
    assert regions == {"outer": about(3000), INNER: about(2000), "workers": about(2000)}
    assert 6000 <= counters.run["total"][FAULTS] <= counters.json["usage"]["minor_faults"]


def test_functions_have_self_and_total_counts_by_thread(program, profile):
    _, counters = count(program, "touches_pages", profile)
    assert counters["touch"]["self"][FAULTS] == about(6000)
    assert counters["recurse"]["total"][FAULTS] == about(1000)
    assert counters["recurse"]["self"][FAULTS] < 10
    rows = counters.json["regions"] + counters.json["functions"]
    assert {row["total_basis"] for row in rows if row["calls"] is not None} == {"measured"}
    assert Counters(profile, "--thread", "0")["touch"]["self"][FAULTS] == about(4000)


def test_text_and_csv_say_what_json_says(program, profile):
    _, counters = count(program, "touches_pages", profile)
    faults = counters[INNER]["total"][FAULTS]
    text = succeed([FLIP, "report", profile, "--counters"])
    assert re.search(rf"Region {INNER}\n.*\n.*\n +{FAULTS} +{faults:,}\n", text)
    assert re.search(rf"{counters['touch']['self'][FAULTS]:,} +(±[\d,]+ +)?[\d,]+ +16  touch\n", text)
    assert "Largest resident set" in text
    rows = csv.DictReader(succeed([FLIP, "report", profile, "--counters", "--format", "csv"]).splitlines())
    (row,) = (row for row in rows if row["name"] == f"'{INNER}")
    assert (row["scope"], row["quantity"], row["total"], row["total_basis"]) == (
        "region",
        FAULTS,
        str(faults),
        "measured",
    )


def test_nothing_is_counted_while_recording_is_stopped(program, profile):
    _, counters = count(program, "stops_recording", profile)
    assert counters["touch"]["total"][FAULTS] == about(1500)
    assert counters.run["total"][FAULTS] < 1700


def test_a_stop_holds_at_once_for_other_threads_and_for_rates(program, profile):
    _, counters = count(program, "stops_another_thread", profile)
    assert counters["touch_in_stages"]["total"][FAULTS] == pytest.approx(500, abs=10)
    assert counters.run["total"][FAULTS] < 700
    assert 0 < counters.run["time_s"] < counters.json["usage"]["wall_s"] - 0.19


def test_flips_own_page_faults_are_not_the_programs(program, profile):
    _, counters = count(program, "makes_flip_work", profile)
    assert counters["touch_nothing"]["total"][FAULTS] <= 3


def test_reading_costs_count_against_the_target_and_not_for_the_program(program, profile):
    _, counters = count(program, "calls_a_hot_function", profile, CLOCK, ROUNDS=30_000)
    usage = counters.json["usage"]
    assert counters.run["total"][CLOCK] / 1e9 < (usage["user_s"] + usage["system_s"]) / 2
    overhead = Report(profile).json["overhead"]
    assert overhead["calls_s"] > overhead["program_cpu_s"]


def test_function_that_was_timed_for_a_while_is_marked(program, profile):
    _, counters = count(program, "calls_a_hot_function", profile, target="3%")
    assert counters["hot"]["basis"] == "estimated"
    assert 0 < counters["hot"]["timed_calls"] < counters["hot"]["calls"] / 100
    assert re.search(
        r"~\d+ +±[\d,]+ +~\d+ +±[\d,]+ +[\d,]+ of 3,000,000  hot\n",
        succeed([FLIP, "report", profile, "--counters"]),
    )


def test_function_that_was_never_timed_has_an_estimate(program, profile):
    _, counters = count(program, "calls_a_hot_function", profile, target="0")
    assert counters["touch"]["basis"] == "estimated"
    assert abs(counters["touch"]["total"][FAULTS] - 1000) <= 2 * counters["touch"]["total_error"][FAULTS]
    assert 1000 <= counters.run["total"][FAULTS] < 1100


def test_child_counts_for_itself(program, profile):
    _, counters = count(program, "forks", profile)
    assert counters["in_child"]["total"][FAULTS] == about(3000)
    assert counters["in_parent"]["total"][FAULTS] == about(2000)


def test_reused_descriptors_are_never_read_and_counting_goes_on(program, profile):
    result, counters = count(program, "takes_every_descriptor", profile)
    assert "closed the counters' descriptors" in flip_messages(result)[0]
    assert counters.metrics[FAULTS]["basis"] == "partial"
    if "ulimit -n" not in result.stderr:
        assert counters["afterwards"]["total"][FAULTS] == about(1000)


def test_thread_without_counters_makes_the_counts_partial(program, profile):
    _, counters = count(program, "leaves_no_descriptor", profile)
    assert counters.metrics[FAULTS]["basis"] == "partial"
    assert "ulimit -n" in counters.metrics[FAULTS]["reason"]


def test_stream_of_short_threads_is_counted_as_far_as_the_target_allows(program, profile):
    result, counters = count(program, "starts_short_threads", profile, "software", target="3%")
    check_flat_memory(result)
    assert counters["brief"]["calls"] == 4000
    assert counters.metrics[FAULTS]["basis"] == "partial"
    assert "so many short threads" in counters.metrics[FAULTS]["reason"]


def test_program_that_uses_papi_gets_the_same_count(build, profile):
    skip_unless_counted(PAGE_FAULT_EVENT)
    skip_unless_papi_has(build, "perf_event")
    result, counters = count(
        build("metrics.c", flags=[*FLAGS, "-DWITH_PAPI", "-lpapi"]), "uses_papi", profile
    )
    assert facts(result)["faults"] == [about(4000)]
    assert counters["touch"]["self"][FAULTS] == about(5000)


def test_names_as_people_type_them(program, profile):
    _, counters = count(program, "forks", profile, " perf::page-faults;\tSoftware,, \r\n")
    assert list(counters.metrics) == ["perf::page-faults", CLOCK, "perf::MAJOR-FAULTS"]


@pytest.mark.parametrize(
    ("names", "fault"),
    [
        ("ipc,PAPI_TOT_CYCLES", "'PAPI_TOT_CYCLES' is neither a group (software, "),
        ("nothing:::AT_ALL", "'nothing:::AT_ALL' is neither"),
        (",", "names no event"),
        (",".join(FAULTS + ":u" * n for n in range(33)), "more than 32 events"),
    ],
    ids=["misspelt", "component", "empty", "many"],
)
def test_bad_list_stops_the_program_before_main(program, profile, names, fault):
    for result in (
        run_profiled([program, "forks"], profile, env={"FLIP_METRICS": names}),
        flip("check", "--metrics", names, program),
    ):
        assert result.returncode == 2
        (line,) = result.stderr.splitlines()
        assert line.startswith("flip: FLIP_METRICS: ")
        assert fault in line
    assert not profile.exists()


def test_build_without_papi_says_so(build, tmp_path):
    shutil.copy(LIBFLIP, tmp_path)
    env = {"LD_PRELOAD": tmp_path / LIBFLIP.name, "FLIP_METRICS": "ipc"}
    result = run([build("simple.c")], env=env, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert "install PAPI" in result.stderr


def test_usage_needs_no_metrics(build, profile):
    run_profiled([build("metrics.c", flags=FLAGS), "touches_pages"], profile)
    counters = Counters(profile)
    assert counters.metrics == {}
    assert 6000 <= counters.json["usage"]["minor_faults"] < 8000
    assert counters.json["usage"]["max_resident_bytes"] > 2000 * 4096


def test_check_lists_what_a_run_then_counts(program, profile):
    names = f"{FAULTS},PAPI_TOT_CYC,PAPI_L3_LDM,rapl:::PACKAGE_ENERGY:PACKAGE0"
    listing = succeed([FLIP, "check", "--metrics", names, program])
    assert re.search(r"\n  software +perf::TASK-CLOCK, .*: ok\n", listing)
    given = listing.partition("Metrics:\n")[2].partition("Groups")[0].splitlines()
    result, counters = count(program, "forks", profile, names)
    for name, metric in counters.metrics.items():
        (line,) = (line for line in given if name in line)
        is_unavailable = f": unavailable: {metric['reason']}" in line
        assert is_unavailable == (metric["basis"] == "unavailable") == (counters.run["total"][name] is None)
        assert is_unavailable == any(
            name in message for message in flip_messages(result) if "cannot" in message
        )


def test_presets_and_what_is_derived_from_them(program, profile, fake_papi):
    names = "ipc intensity cache papi_stl_icy"
    result, counters = count(program, "touches_pages", profile, names, **fake_papi)
    region = counters[INNER]
    assert region["total"]["PAPI_TOT_INS"] == about(6000)
    assert {key: value["value"] for key, value in region["derived"].items()} == {
        "mips": about(6000 / region["time_s"] / 1e6),
        "ipc": about(1.5),
        "instructions_per_access": about(3),
        "mflops": about(16000 / region["time_s"] / 1e6),
        "flops_per_cycle": about(4),
        "intensity": about(8),
        "l1_miss_percent": about(25),
    }
    assert region["total"]["PAPI_L2_DCM"] is None
    assert "cannot count PAPI_L2_DCM: PAPI has disabled its perf_event component (no default" in result.stderr
    assert "cannot count PAPI_STL_ICY: it is a rate or a ratio" in result.stderr
    assert re.search(r"PAPI_L2_DCM +unavailable\n", succeed([FLIP, "report", profile, "--counters"]))


def test_energy_survives_wraps_and_counts_a_socket_once(program, profile, fake_papi):
    _, counters = count(program, "uses_energy", profile, "energy", **fake_papi)
    assert counters["heating"]["derived"]["energy_j"] == {"value": 350, "basis": "measured", "error": 0}
    assert counters.run["total"] == {"powercap:::ENERGY_UJ:ZONE0": 370_000_000}

    # flip-papi must not outlive the program.
    def is_polled():
        before = fake_papi["FAKE_SOCKET"].read_bytes()
        time.sleep(0.1)
        return fake_papi["FAKE_SOCKET"].read_bytes() != before

    deadline = time.monotonic() + TIME_LIMIT_S
    while is_polled():
        assert time.monotonic() < deadline


def test_hardware_counters(program, profile):
    skip_unless_counted(CYCLE_EVENT, INSTRUCTION_EVENT)
    _, counters = count(program, "calls_a_hot_function", profile, "ipc", target="3%")
    instructions, _ = counters.run["total"].values()
    assert 3_000_000 * 3 < instructions < 3_000_000 * 30
    assert 0.05 < counters.run["derived"]["ipc"]["value"] < 10


def test_too_many_hardware_events_take_turns(program, profile):
    numbers = [0xC0 + (n << 24) for n in range(1, 14)]
    skip_unless_counted(INSTRUCTION_EVENT, *((RAW_TYPE, number) for number in numbers))
    names = "perf::INSTRUCTIONS," + ",".join(f"perf_raw::r{number:x}" for number in numbers)
    result, counters = count(program, "calls_a_hot_function", profile, names, target="3%", ROUNDS=100_000_000)
    assert "too many events at once" in result.stderr
    assert counters.metrics["perf::INSTRUCTIONS"]["basis"] == "estimated"
    assert counters.run["total"]["perf::INSTRUCTIONS"] > 200_000_000


def test_real_energy(build, program, profile):
    skip_unless_papi_has(build, "rapl", "powercap")
    _, counters = count(program, "makes_flip_work", profile, "energy")
    assert 0.1 < counters.run["derived"]["power_w"]["value"] < 5000


HAZARDS = {
    **test_registers.HAZARDS,
    **{
        name: test_control_flow.HAZARDS[name]
        for name in ("longjmp_out_of_a_handler", "sigaltstack", "signal_handlers", "own_malloc")
    },
    **{
        name: test_process_life.HAZARDS[name]
        for name in ("fork_among_threads", "vfork", "exec", "cancellation", "small_stack", "short_threads")
    },
}


@pytest.mark.parametrize("name", HAZARDS)
def test_hazards_with_metrics(build, profile, name):
    skip_unless_counted(PAGE_FAULT_EVENT)
    hazard = HAZARDS[name]
    test_registers.skip_unless_cpu_runs(hazard)
    mode = "stress" if name in test_registers.HAZARDS else "3%"
    check_hazard(hazard, build_hazard(build, hazard, "-O2"), profile, {**MODES[mode], "FLIP_METRICS": FAULTS})
    assert Counters(profile).metrics[FAULTS]["basis"] == "measured"
