"""NVTX's ranges and Kokkos's kernels, regions and copies become regions, beside any tool of the user's."""

import shutil
from collections import Counter
from pathlib import Path

import pytest
from harness import LIBFLIP, Report, run, run_profiled

ROUNDS = 50
COPY = "Kokkos::deep_copy, Host to Host"
KOKKOS_CALLERS = {"main", "fill", "sum", "accumulate", "save", "save_half"}


def compare_with_plain(command, profile, **env):
    """Returns what FLIP has added to stderr."""
    plain = run(command, env=env)
    profiled = run_profiled(command, profile, env=env)
    assert (profiled.returncode, profiled.stdout) == (0, plain.stdout), profiled.stderr
    return profiled.stderr.replace(plain.stderr, "")


def region_calls(report):
    return {f["name"]: f["calls"] for f in report.functions if f["role"] == "region"}


def calls_by_path(report, callers):
    """Of each path, only the regions and `callers` are kept."""
    kept = callers | set(region_calls(report))
    calls = Counter()
    for path, node in report.nodes():
        if path[-1] in kept and node["calls"]:
            calls[" > ".join(name for name in path if name in kept)] += node["calls"]
    return calls


@pytest.fixture(scope="module")
def kokkos(build):
    if not Path("/usr/include/trilinos/Kokkos_Core.hpp").exists():
        pytest.skip("libtrilinos-kokkos-dev is not installed")
    flags = ["-O1", "-w", "-std=c++17", "-g0", "-isystem/usr/include/trilinos", "-ltrilinos_kokkoscore"]
    return build("kokkos.cc", flags=flags)


@pytest.fixture(scope="module")
def kokkos_tool(build):
    return build("kokkos_tool.c", flags=["-shared", "-fPIC"], name="tool.so", sleds=False)


def copies(report):
    [table] = report.json["tables"]
    assert table["name"] == "kokkos_copies"
    return table["rows"]


def test_kokkos_kernels_and_copies_stand_under_their_callers(kokkos, profile):
    assert compare_with_plain([kokkos, ROUNDS], profile, FLIP_OVERHEAD_TARGET="off") == ""
    report = Report(profile)
    calls = calls_by_path(report, KOKKOS_CALLERS)
    for path in ("step", "step > fill > ramp", "step > sum > dot", "step > accumulate > prefix"):
        assert calls[f"main > {path}"] == ROUNDS
    assert calls[f"main > step > save > {COPY}"] == calls[f"main > save_half > {COPY}"] == ROUNDS
    assert region_calls(report)["throws"] == 3
    assert not any("beginDeepCopy" in path[-2] for path, _ in report.nodes() if path[-1] == COPY)
    assert [
        (
            row["path"][0],
            [name for name in row["path"] if name.startswith("save")],
            row["copies"],
            row["bytes"],
        )
        for row in copies(report)
    ] == [("main", ["save"], ROUNDS, 800 * ROUNDS), ("main", ["save_half"], ROUNDS, 400 * ROUNDS)]


@pytest.mark.parametrize("target", ["0", "3%"])
def test_hot_kokkos_kernels_are_only_counted_and_stay_exact(kokkos, profile, target):
    rounds = 200_000
    compare_with_plain([kokkos, rounds], profile, FLIP_OVERHEAD_TARGET=target)
    report = Report(profile)
    calls = region_calls(report)
    assert [calls[name] for name in ("step", "ramp", "dot", "prefix", COPY)] == [rounds] * 4 + [2 * rounds]
    assert report["ramp"]["timed_calls"] < rounds
    assert sum(row["bytes"] for row in copies(report)) == 1200 * rounds


def test_a_tool_for_kokkos_hears_all_that_it_would_without_flip(kokkos, kokkos_tool, profile):
    assert compare_with_plain([kokkos, 3], profile, KOKKOS_PROFILE_LIBRARY=kokkos_tool) == ""
    assert "copy Host b Host a 800" in run([kokkos, 3], env={"KOKKOS_PROFILE_LIBRARY": kokkos_tool}).stdout
    assert region_calls(Report(profile))["dot"] == 3


@pytest.mark.parametrize("way", ["command line", "callback"])
def test_a_tool_that_the_program_gives_kokkos_comes_first(kokkos, kokkos_tool, profile, way):
    words = [f"--kokkos-tools-library={kokkos_tool}"] if way == "command line" else []
    env = {"OWN_CALLBACK": 1} if way == "callback" else {}
    assert "name that tool in KOKKOS_PROFILE_LIBRARY" in compare_with_plain(
        [kokkos, 3, *words], profile, **env
    )
    assert region_calls(Report(profile)) == {}


@pytest.mark.parametrize("variable", ["OWN_TOOL", "KOKKOS_PROFILE_LIBRARY"])
def test_a_tool_in_init_arguments_comes_first(kokkos, kokkos_tool, profile, variable):
    env = {"PASS_ON": variable, variable: kokkos_tool}
    assert "copy Host b Host a 800" in run([kokkos, 3], env=env).stdout
    compare_with_plain([kokkos, 3], profile, **env)
    assert region_calls(Report(profile)) == {}


def test_flips_own_library_can_be_named_as_the_tool(kokkos, profile):
    library = LIBFLIP.parent / "flip/libflip-kokkos.so"
    result = run_profiled([kokkos, 3], profile, env={"KOKKOS_PROFILE_LIBRARY": library})
    assert (result.returncode, result.stderr) == (0, "")
    assert region_calls(Report(profile))["dot"] == 3


def test_an_empty_variable_keeps_flip_out_of_kokkos(kokkos, profile):
    assert compare_with_plain([kokkos, 3], profile, KOKKOS_TOOLS_LIBS="") == ""
    assert region_calls(Report(profile)) == {}


@pytest.fixture(scope="module")
def nvtx_headers():
    nvcc = shutil.which("nvcc")
    folder = Path(nvcc).resolve().parents[1] / "include" if nvcc else Path("/usr/include")
    if not (folder / "nvtx3").exists():
        pytest.skip("NVTX's headers are not installed")
    return f"-isystem{folder}"


def nvtx_calls(rounds):
    once = ["weiß €", "registered", "started", "own", "outlives own"]
    return dict.fromkeys(once, rounds) | {"level 1": 2 * rounds}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_nvtx_ranges_hold_what_ran_in_them(build, nvtx_headers, profile, level):
    program = build("nvtx.c", flags=[level, nvtx_headers])
    assert compare_with_plain([program, ROUNDS], profile, FLIP_OVERHEAD_TARGET="off") == ""
    report = Report(profile)
    assert region_calls(report) == nvtx_calls(ROUNDS)
    calls = calls_by_path(report, {"nested", "overlapping", "in_both", "in_second", "in_none"})
    assert calls["nested > level 1"] == ROUNDS
    for path in ("registered > started > in_both", "started > in_second", "in_none"):
        assert calls[f"overlapping > {path}"] == ROUNDS


@pytest.mark.parametrize("sleds", [True, False])
def test_hot_nvtx_ranges_are_only_counted_and_stay_exact(build, nvtx_headers, profile, sleds):
    rounds = 300_000
    headers = f"-I{Path(__file__).parents[2] / 'include'}"
    program = build("nvtx.c", flags=["-O2", nvtx_headers, headers], sleds=sleds)
    result = run(["env", f"LD_PRELOAD={LIBFLIP}", f"FLIP_OUTPUT={profile}", program, rounds])
    assert (result.returncode, result.stderr) == (0, "")
    report = Report(profile)
    assert region_calls(report) == nvtx_calls(rounds)
    assert report["started"]["timed_calls"] < rounds


def test_a_range_that_another_thread_ends_does_not_stay_open(build, nvtx_headers, profile):
    command = [build("nvtx.c", flags=["-O2", nvtx_headers]), ROUNDS, "hand over"]
    assert "ended by another thread" in compare_with_plain(command, profile, FLIP_OVERHEAD_TARGET="off")
    calls = calls_by_path(Report(profile), {"nested"})
    assert (calls["handed over"], calls["nested"]) == (1, ROUNDS)


def test_a_tool_for_nvtx_hears_all_that_it_would_without_flip(build, nvtx_headers, profile):
    tool = build("nvtx_tool.c", flags=["-shared", "-fPIC", nvtx_headers], name="tool.so", sleds=False)
    command = [build("nvtx.c", flags=["-O2", nvtx_headers]), 3]
    assert "mark done" in run(command, env={"NVTX_INJECTION64_PATH": tool}).stdout
    assert compare_with_plain(command, profile, NVTX_INJECTION64_PATH=tool) == ""
    assert region_calls(Report(profile)) == nvtx_calls(3)


STRIPPED = [["-O0", "-s"], ["-O2", "-s"], ["-O2", "-s", "-fno-pie", "-no-pie"]]


@pytest.mark.parametrize("flags", STRIPPED, ids=" ".join)
def test_a_stripped_program_has_its_ranges(build, nvtx_headers, profile, flags):
    assert compare_with_plain([build("nvtx.c", flags=[*flags, nvtx_headers]), 3], profile) == ""
    assert region_calls(Report(profile)) == nvtx_calls(3)


@pytest.mark.parametrize("strip", [[], ["-s"]])
def test_a_program_that_looks_before_it_names_a_tool_sees_the_truth(
    build, nvtx_headers, tmp_path, profile, strip
):
    source = tmp_path / "chooses.c"
    source.write_text(
        "#include <nvtx3/nvToolsExt.h>\n#include <stdlib.h>\nint main(int argc, char **argv) {\n"
        '  if (!getenv("NVTX_INJECTION64_PATH")) setenv("NVTX_INJECTION64_PATH", argv[1], 1);\n'
        '  nvtxRangePushA("step");\n  nvtxRangePop();\n}\n'
    )
    tool = build("nvtx_tool.c", flags=["-shared", "-fPIC", nvtx_headers], name="tool.so", sleds=False)
    result = run_profiled([build(source, flags=["-O2", *strip, nvtx_headers]), tool], profile)
    assert result.stdout == "push step\npop\n"
    assert region_calls(Report(profile)) == {"step": 1}


@pytest.mark.parametrize("flags", [["-O2"], *STRIPPED], ids=" ".join)
def test_a_tool_for_nvtx_that_is_linked_in_comes_first(build, nvtx_headers, profile, flags):
    command = [build("nvtx.c", "nvtx_tool.c", flags=[*flags, "-DLINKED_IN", nvtx_headers]), 3]
    assert "mark done" in run(command).stdout
    assert "has a tool for NVTX linked in" in compare_with_plain(command, profile)


def test_a_program_without_annotations_meets_nothing_of_them(build, tmp_path, profile):
    source = tmp_path / "looks.c"
    source.write_text(
        "#include <stdio.h>\n#include <stdlib.h>\nextern char **environ;\nint main(void) {\n"
        '  setenv("KEY", "value", 1);\n'
        '  printf("%s %p\\n", getenv("KEY"), getenv("KOKKOS_TOOLS_LIBS"));\n'
        "  for (char **entry = environ; *entry; ++entry) puts(*entry);\n"
        '  FILE *maps = fopen("/proc/self/maps", "r");\n'
        "  for (int c; (c = getc(maps)) != EOF;) putchar(c);\n}\n"
    )
    seen = run_profiled([build(source)], profile).stdout
    assert seen.startswith("value (nil)\n")
    assert "libflip.so" in seen
    assert not any(word in seen for word in ("NVTX_INJECTION", "KOKKOS_", "libflip-nvtx", "libflip-kokkos"))
