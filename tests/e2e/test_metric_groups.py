"""The groups of --metrics and what is derived from them, against PAPI's own table for each kind of server."""

import os
import platform
import re
from pathlib import Path

import pytest
from checks import PAGE_FAULT_EVENT, skip_unless_counted
from harness import succeed
from test_metrics import FLAGS, HELPER, INNER, about, count

PAGES = 2000  # Of the region INNER.
PRECISIONS = ["PAPI_SP_OPS", "PAPI_DP_OPS"]
ALL_GROUPS = "ipc,flops,intensity,cache,tlb,branch"

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64", reason="libpfm knows only its own architecture"
)


@pytest.fixture
def program(build):
    skip_unless_counted(PAGE_FAULT_EVENT)
    return build("metrics.c", flags=FLAGS)


@pytest.fixture
def pretend(build, program, tmp_path):
    """The environment in which PAPI takes this machine for the processor `pmu`."""
    (real,) = re.findall(r"libpfm\.so\.4 => (\S+)", succeed(["ldd", HELPER]))
    renamed = tmp_path / "libpfm.so.X"
    renamed.write_bytes(Path(real).read_bytes().replace(b"libpfm.so.4", b"libpfm.so.X"))
    flags = ["-shared", "-fPIC", "-Wl,--no-as-needed", renamed]
    library = build("pretended_pmu.c", flags=flags, name="libpfm.so.4", sleds=False)

    def environment(pmu, **more):
        return {
            "LIBPFM_FORCE_PMU": pmu,
            "LD_LIBRARY_PATH": f"{library.parent}:{tmp_path}",
            "ANY_EVENT": "RETIRED_INSTRUCTIONS" if pmu.startswith("amd") else "UNHALTED_CORE_CYCLES",
            **more,
        }

    return environment


def counted(counters):
    return [name for name, metric in counters.metrics.items() if metric["basis"] != "unavailable"]


@pytest.mark.parametrize(
    ("pmu", "event", "operations", "chosen"),
    [
        ("snb_ep", "SIMD_FP_256:PACKED_SINGLE", 8, PRECISIONS),
        ("ivb_ep", "SSE_FP_PACKED_DOUBLE", 2, PRECISIONS),
        ("bdw_ep", "128B_PACKED_SINGLE", 4, PRECISIONS),
        ("skx", "SCALAR_SINGLE", 1, PRECISIONS),
        ("clx", "512B_PACKED_DOUBLE", 8, PRECISIONS),
        ("icx", "512B_PACKED_SINGLE", 16, None),  # Later tables have PAPI_FP_OPS.
        ("amd64_fam17h_zen1", "SP_ADD_SUB_FLOPS", 1, ["PAPI_FP_OPS"]),
        ("amd64_fam17h_zen2", "RETIRED_SSE_AVX_FLOPS", 1, ["PAPI_FP_OPS"]),
        ("amd64_fam19h_zen3", "RETIRED_SSE_AVX_FLOPS", 1, ["PAPI_FP_OPS"]),
    ],
)
def test_flops_has_every_precision_and_width(program, profile, pretend, pmu, event, operations, chosen):
    _, counters = count(program, "touches_pages", profile, "flops", **pretend(pmu, PRETEND_EVENT=event))
    assert chosen is None or counted(counters) == [*chosen, "PAPI_TOT_CYC"]
    region = counters[INNER]
    assert region["derived"]["mflops"]["basis"] == "measured"
    assert region["derived"]["mflops"]["value"] * region["time_s"] * 1e6 == about(operations * PAGES)


@pytest.mark.parametrize(
    ("pmu", "names", "key"),
    [
        ("skx", "PAPI_DP_OPS", "mflops"),
        ("snb_ep", "PAPI_FP_OPS", "mflops"),
        ("skx", "PAPI_BR_INS,PAPI_BR_MSP", "branch_miss_percent"),
    ],
)
def test_what_is_derived_from_a_part_is_partial(program, profile, pretend, pmu, names, key):
    _, counters = count(program, "touches_pages", profile, names, **pretend(pmu, PRETEND_EVENT=""))
    assert counters.run["derived"][key]["basis"] == "partial"


def test_a_processor_without_flop_counters_has_no_flop_rate(program, profile, pretend):
    _, counters = count(program, "touches_pages", profile, "flops", **pretend("hsw_ep", PRETEND_EVENT=""))
    assert counted(counters) == ["PAPI_TOT_CYC"] and "mflops" not in counters.run["derived"]


def table_of(section, path):
    """Writes PAPI's presets for `section` as Skylake's, with an event of Skylake for each of their own."""
    tables = sorted(Path("/usr/share/papi").glob("**/papi_events.csv"))
    if not tables:
        pytest.skip("PAPI's table is not in /usr/share/papi")
    lines, names, in_names = ["CPU,skx"], [], False
    for line in tables[-1].read_text(encoding="latin-1").splitlines():
        words = [word.strip() for word in line.split(",")]
        if words[0] == "CPU":
            names, in_names = [*(names if in_names else []), words[1]], True
        elif words[0] == "PRESET":
            in_names = False
            first = 4 if words[2] in ("DERIVED_POSTFIX", "DERIVED_INFIX") else 3
            parts = words[first : words.index("NOTE") if "NOTE" in words else None]
            if section in names:
                lines.append(",".join([*words[:first], *["INST_RETIRED:ANY_P"] * len(parts)]))
    assert len(lines) > 1
    path.write_text("\n".join(lines) + "\n")
    return path


BASIC = {"ipc", "mips", "instructions_per_access", "tlb_miss_percent", "branch_miss_percent"}
CACHES = {"l1_miss_percent", "l2_miss_percent"}
FLOPS = {"mflops", "flops_per_cycle", "intensity"}


@pytest.mark.parametrize(
    ("pmu", "keys"),
    [
        ("snb_ep", BASIC | CACHES | FLOPS),
        ("hsw_ep", BASIC | CACHES),
        ("skx", BASIC | CACHES | FLOPS),
        ("icx", BASIC | CACHES | FLOPS),
        ("amd64_fam17h_zen1", BASIC | FLOPS),
        ("amd64_fam19h_zen3", BASIC | CACHES | FLOPS),
        ("arm_thunderx2", BASIC | CACHES),
        ("arm_a64fx", BASIC | CACHES | FLOPS),
    ],
)
def test_the_groups_give_all_that_a_server_can_count(program, profile, pretend, tmp_path, pmu, keys):
    # Their presets name events that a libpfm which is forced to one x86 PMU does not have.
    if pmu.startswith("arm") or pmu in ("hsw_ep", "skx", "icx"):
        env = pretend("skx", PRETEND_EVENT="", PAPI_CSV_EVENT_FILE=table_of(pmu, tmp_path / "table.csv"))
    else:
        env = pretend(pmu, PRETEND_EVENT="")
    _, counters = count(program, "touches_pages", profile, ALL_GROUPS, **env)
    assert {key: value["basis"] for key, value in counters.run["derived"].items()} == dict.fromkeys(
        keys, "measured"
    )


def test_fused_operations_are_never_divided_by_instructions(program, profile, pretend, tmp_path):
    table = table_of("arm_a64fx", tmp_path / "table.csv")
    names = "PAPI_FMA_INS,PAPI_FP_INS,PAPI_FP_OPS"
    env = pretend("skx", PRETEND_EVENT="", PAPI_CSV_EVENT_FILE=table)
    derived = count(program, "touches_pages", profile, names, **env)[1].run["derived"]
    assert derived["fma_instruction_percent"]["value"] == about(100) and "fma_percent" not in derived

    names = "flops,RETIRED_SSE_AVX_FLOPS:MAC_FLOPS"
    env = pretend("amd64_fam19h_zen3", PRETEND_EVENT="FLOPS")
    derived = count(program, "touches_pages", tmp_path / "zen.flip", names, **env)[1].run["derived"]
    assert derived["fma_percent"]["value"] == about(100)


def test_a_hybrid_processor_gets_a_counter_for_each_kind_of_core(pretend, tmp_path):
    pmus = tmp_path / "pmus"
    for name, kind, cpus in [
        ("cpu_core", 4, min(os.sched_getaffinity(0))),
        ("cpu_atom", 10, "1000-1003,1008"),
    ]:
        (pmus / name).mkdir(parents=True)
        (pmus / name / "type").write_text(f"{kind}\n")
        (pmus / name / "cpus").write_text(f"{cpus}\n")
    listing = succeed([HELPER, "list", "ipc"], env=pretend("skx", PRETEND_PMUS=pmus))
    assert "Metrics:\n  perf::INSTRUCTIONS, perf::CYCLES: ok\n" in listing
    opened = set((pmus / "opened").read_text().splitlines())
    assert {f"0 {kind << 32 | event}" for kind in (4, 10) for event in (0, 1)} <= opened
