"""GCC, gfortran, Flang, the MPI wrappers around them, and survey builds."""

import json
import os
import re
import shlex
import shutil
from dataclasses import replace

import pytest
import test_control_flow
import test_registers
from checks import MODES, NO_TAIL_CALLS, Hazard, check_hazard
from harness import BUILD_DIR, CLANG, FLIP, PROGRAMS, Report, flip, run, run_profiled, succeed

FLANG = "flang-22"


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
        if program == FLANG and not (BUILD_DIR / "lib/flip/flang-22.so").exists():
            pytest.skip("FLIP was built without its plug-in for Flang 22")


def cc(compiler, *arguments, options=(), env=None):
    need(compiler)
    result = flip("cc", *options, compiler, *arguments, env=env)
    assert (result.returncode, result.stderr) == (0, "")


def with_sleds(module):
    return set(re.findall(r"included  (\S+)", flip("check", "--list", module).stdout))


def profile_of(profile, env=None):
    result = run_profiled(["./app"], profile, env=env)
    assert (result.returncode, result.stdout) == (0, succeed(["./app"]))
    return Report(profile)


def calls_by_name(report):
    return {f["name"]: f["calls"] for f in report.functions if f["calls"]}


def check_in_every_mode(hazard, directory):
    for mode, settings in MODES.items():
        check_hazard(hazard, directory / "app", directory / f"{mode}.flip", settings)


# The hazards that Clang's sleds go through. FLIP_TEST_ALL_GCC_HAZARDS=1 runs them all, at three levels.
HAZARDS = {**test_control_flow.HAZARDS, **test_registers.HAZARDS}
del HAZARDS["conventions"], HAZARDS["coroutines"]  # Attributes and symbols that only Clang has.
HAZARDS["tail_calls"] = replace(HAZARDS["tail_calls"], flags=["-O2", "-foptimize-sibling-calls"])
HAZARDS["own_operator_new"] = replace(HAZARDS["own_operator_new"], flags=["-fno-sized-deallocation"])
CASES = [(name, "-O2") for name in ("exceptions", "tail_calls", "arguments")] + [("tier_changes", "-Os")]
if os.environ.get("FLIP_TEST_ALL_GCC_HAZARDS"):
    CASES = [(name, level) for name in HAZARDS for level in ("-O0", "-O2", "-Os")]
CLANGS_ATTRIBUTES = ["-Wno-attributes", "-Dnoinline=noipa"]  # A traced function must keep its name.


@pytest.mark.parametrize(("name", "level"), CASES)
def test_hazards_with_gcc(tmp_path, name, level):
    hazard = HAZARDS[name]
    if name in test_registers.HAZARDS:
        test_registers.skip_unless_cpu_runs(hazard)
    source = PROGRAMS / hazard.source
    compiler = "g++" if source.suffix == ".cc" else "gcc"
    cc(compiler, source, level, NO_TAIL_CALLS, *CLANGS_ATTRIBUTES, *hazard.flags, "-o", "app")
    # GCC has no attribute that leaves a function without sleds.
    untraced = dict.fromkeys(re.findall(r"UNTRACED .*?(\w+)\(", source.read_text()), 0)
    hazard = replace(hazard, at_least={**untraced, **hazard.at_least})
    check_in_every_mode(hazard, tmp_path)


GCC_CODE = Hazard(
    "gcc_code.c",
    """
    main 1
      loop_at_entry 20000
      crowded 20000
        frugal 20000
      host 20000
        nested.0 40000
      red_zone 20000
      split 20000
        rare 200
      microsoft 20000
    """,
)


@pytest.mark.parametrize(
    "flags",
    [
        "-O2 -g -pipe -fverbose-asm",
        "-O0 -no-pie -fno-pie -masm=intel",
        "-Os -fcf-protection -fPIC -mcmodel=large",
        "-O2 -mindirect-branch=thunk -mfunction-return=thunk",
        "-O2 -mindirect-branch=thunk-inline -mfunction-return=thunk-inline",
    ],
)
def test_code_that_only_gcc_makes(tmp_path, flags):
    cc("gcc", "-Werror", PROGRAMS / GCC_CODE.source, *flags.split(), NO_TAIL_CALLS, "-o", "app")
    succeed(["gcc", PROGRAMS / GCC_CODE.source, "-o", "plain"])
    assert succeed(["./app"]) == succeed(["./plain"])
    check_in_every_mode(GCC_CODE, tmp_path)


def test_exit_in_a_cold_part_is_an_exit_of_its_function(profile):
    cc("gcc", "-O2", PROGRAMS / GCC_CODE.source, "-o", "app")
    assert re.search(r"<split\.cold>:\n(.+\n)*.*jmp .*<rare>", succeed(["objdump", "-d", "app"]))
    report = profile_of(profile, MODES["off"])
    # Without a sled before that jump, FLIP could not tell that it is a tail call.
    nodes = {path[-2:]: node for path, node in report.nodes()}
    assert (nodes["split", "rare"]["calls"], nodes["main", "split"]["total_complete"]) == (200, True)
    assert "split.cold" not in report.calls()


@pytest.mark.parametrize("clock", ["auto", "monotonic"])  # The fast path, and the general one.
def test_tail_call_through_a_table_in_the_red_zone(profile, clock):
    cc("gcc", "-O2", PROGRAMS / "red_zone_table.c", "-o", "app")
    assert re.search(r"jmp +\*-0x\w+\(%rsp", succeed(["objdump", "-d", "app"]))
    report = profile_of(profile, {**MODES["off"], "FLIP_CLOCK": clock})
    callees = {path[-1]: node["calls"] for path, node in report.nodes() if path[-2:-1] == ("choose",)}
    assert callees == {"twice": 50, "negate": 50}
    assert (report["choose"]["calls"], report["choose"]["total_complete"]) == (100, True)


def test_sleds_are_all_that_gcc_adds(tmp_path):
    def instructions(path):
        text = succeed(["objdump", "-d", "--no-addresses", "--no-show-raw-insn", path]).split("\n", 3)[3]
        return [
            re.sub(r"<.*", "", line) for line in text.splitlines() if not re.search("nop|xchg +%ax|^$", line)
        ]

    cc("gcc", "-O2", "-c", PROGRAMS / GCC_CODE.source, "-o", "sleds.o")
    succeed(["gcc", "-O2", "-c", PROGRAMS / GCC_CODE.source, "-o", "plain.o"])
    assert instructions("sleds.o") == instructions("plain.o")
    succeed(["gcc", "sleds.o", "-o", "app"])
    succeed(["./app"])
    assert {path.name for path in tmp_path.iterdir()} == {"sleds.o", "plain.o", "app"}
    assert "crowded" in with_sleds("app")


AXPY = "for (long i = 0; i < n; ++i) y[i] += a * x[i];"
# GCC aligns the first loop, and not the one that it takes to be rare.
RARE_AXPY = f"{AXPY} if (__builtin_expect_with_probability(a > 1, 1, 0.0001)) {AXPY}"


@pytest.mark.parametrize(("body", "loop_count"), [(AXPY, 16), (RARE_AXPY, 32)], ids=["hot", "rare"])
def test_no_tight_loop_of_gccs_straddles_two_cache_lines(tmp_path, body, loop_count):
    def straddling_loops(path):
        text = succeed(["objdump", "-d", "--no-show-raw-insn", path])
        jumps = re.findall(r"(?m)^ *(\w+):\tj(?:ne|l) +(\w+)", text)
        loops = [
            (int(start, 16), int(jump, 16) + 1) for jump, start in jumps if int(start, 16) < int(jump, 16)
        ]
        assert len(loops) == loop_count
        return sum(start // 64 != last // 64 for start, last in loops)

    # Each function has one more store before its loop, so that the loops fall all over a line.
    (tmp_path / "loops.c").write_text(
        "volatile char sink;\n"
        + "".join(
            f"void f{n}(long n, double a, double* x, double* y) {{ {'sink = 1;' * n} {body} }}\n"
            for n in range(16)
        )
    )
    succeed(["gcc", "-O2", "-g", "-c", "loops.c", "-o", "plain.o"])
    cc("gcc", "-O2", "-g", "-c", "loops.c", "-o", "sleds.o")
    assert straddling_loops("plain.o") > 0
    assert straddling_loops("sleds.o") == 0


SHARED_INLINE = "__attribute__((noipa)) inline int both(int x) { return x + 1; }\n"


@pytest.mark.parametrize(
    "flags",
    [
        "-fuse-ld=bfd -Wl,--gc-sections",
        "-fuse-ld=gold -Wl,--gc-sections,--icf=all",
        "-fuse-ld=lld -Wl,--gc-sections,--icf=all",
        "-flto",
    ],
)
def test_linkers_drop_map_entries_with_their_code(tmp_path, profile, flags):
    (tmp_path / "a.cc").write_text(SHARED_INLINE + "int a(int); int main() { return both(a(1)) - 5; }\n")
    (tmp_path / "b.cc").write_text(
        SHARED_INLINE + "int a(int x) { return both(x) * 2; }\nint unused() { return 9; }\n"
    )
    cc(
        "g++",
        "-c",
        "-O1",
        "-fno-inline",
        "-fno-ipa-cp",
        "-fPIC",
        "-ffunction-sections",
        "a.cc",
        "b.cc",
        *flags.split(),
    )
    cc("gcc", "a.o", "b.o", "-o", "app", "-Wl,-z,text", *flags.split())
    assert calls_by_name(profile_of(profile)) == {"main": 1, "a(int)": 1, "both(int)": 2}
    assert ("unused()" in with_sleds("app")) == ("gold" in flags)


def test_gcc_steps_that_make_no_sleds_still_work(tmp_path):
    (tmp_path / "app.c").write_text("int f(void) { return 1; }\n")
    (tmp_path / "app.h").write_text("int f(void);\n")
    for arguments in ["-S app.c", "-c app.s", "-E app.c", "-MM app.c", "app.h", "-m32 -c app.c -o narrow.o"]:
        cc("gcc", "-Werror", *arguments.split())
    assert "flip_sled_map" not in succeed(["readelf", "-S", "app.o", "narrow.o"])
    assert flip("cc", "gcc", "-v") == run(["gcc", "-v"])


def test_gcc_takes_the_printed_flags_even_twice():
    flags = shlex.split(flip("flags", "gcc").stdout)
    succeed(["gcc", *flags, *flags, PROGRAMS / "survey.c", "-o", "app"])
    assert {"main", "small"} <= with_sleds("app")


def test_gfortran_behind_cmake_launcher(tmp_path):
    need("gfortran")
    (tmp_path / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.21)\nproject(app Fortran)\n"
        f'add_executable(app "{PROGRAMS}/grid.f90")\n'
    )
    launcher = f"-DCMAKE_Fortran_COMPILER_LAUNCHER={FLIP};cc"
    succeed(["cmake", "-G", "Ninja", "-B", "build", "-DCMAKE_Fortran_COMPILER=gfortran", launcher])
    succeed(["cmake", "--build", "build"])
    assert "grid::step" in with_sleds("build/app")


@pytest.mark.parametrize(
    ("wrapper", "choice", "env"),
    [
        ("mpicc.openmpi", [], {}),
        ("mpicc.openmpi", [], {"OMPI_CC": CLANG}),
        ("mpicc.mpich", [], {"MPICH_CC": CLANG}),
        ("mpicc.mpich", [f"-cc={CLANG}"], {}),
        ("mpicxx.mpich", [], {}),
        ("mpif90.mpich", [], {}),
        ("mpif90.openmpi", [], {"OMPI_FC": FLANG}),
    ],
)
def test_compiler_behind_an_mpi_wrapper(wrapper, choice, env):
    need(*env.values())
    source = PROGRAMS / ("grid.f90" if "f90" in wrapper else "survey.c")
    cc(wrapper, *choice, "-c", source, "-o", "app.o", env=env)
    by_llvm = bool(choice or env)
    assert ("xray_instr_map" if by_llvm else "flip_sled_map") in succeed(["readelf", "-SW", "app.o"])


GRID_CALLS = {
    "main": 1,
    "MAIN": 1,
    "grid::step": 1000,
    "grid::halo": 1000,
    "grid::edges::mirror": 2000,
    "grid::paths": 177,
    "show_": 1,
}


@pytest.mark.parametrize(("compiler", "contained"), [("gfortran", "relax.0"), (FLANG, "grid::step::relax")])
def test_fortran_names_and_counts(profile, compiler, contained):
    cc(compiler, "-O2", PROGRAMS / "grid.f90", "-o", "app", options=["--survey"])
    assert calls_by_name(profile_of(profile)) == {**GRID_CALLS, contained: 10000}


@pytest.mark.parametrize("flags", ["-O0", "-O2 -fno-inline -fno-optimize-sibling-calls"])
def test_gfortran_counts_equal_gcovs(profile, flags):
    need("gcov")
    cc("gfortran", *flags.split(), "--coverage", PROGRAMS / "grid.f90", "-o", "app")
    assert run_profiled(["./app"], profile).returncode == 0
    (file,) = json.loads(succeed(["gcov", "--json-format", "--stdout", "app-grid.gcda"]))["files"]
    expected = {function["name"]: function["execution_count"] for function in file["functions"]}
    assert len(expected) == len(GRID_CALLS) + 1
    # Left out: the constructor and destructor that gcov adds.
    calls = {symbol: n for symbol, n in Report(profile).calls().items() if not symbol.startswith("_sub_")}
    assert {re.sub(r"\.(isra|constprop)\.\d+", "", symbol): n for symbol, n in calls.items()} == expected


def test_filters_take_the_names_that_scorep_gives_fortran(tmp_path, profile):
    cc("gfortran", PROGRAMS / "grid.f90", "-o", "app")
    rules = "EXCLUDE grid::step grid.edges::* relax __*  MANGLED __grid_MOD_paths"
    (tmp_path / "filter").write_text(f"SCOREP_REGION_NAMES_BEGIN\n{rules}\nSCOREP_REGION_NAMES_END\n")
    report = profile_of(profile, {"FLIP_FILTER": tmp_path / "filter"})
    assert set(calls_by_name(report)) == {"main", "MAIN", "grid::halo", "show_"}


def test_flang_without_a_plugin_of_its_version_is_refused(tmp_path):
    other = tmp_path / "flang"
    other.write_text("#!/bin/sh\necho 99.1.0\n")
    other.chmod(0o755)
    result = flip("cc", other, "app.f90")
    assert result.returncode == 2
    assert re.fullmatch(r"flip: Flang 99 needs the plug-in .*flang-99\.so.*FLIP_FLANG.*\n", result.stderr)


def test_gcc_for_another_processor_is_refused(tmp_path):
    other = tmp_path / "riscv64-linux-gnu-gcc-12"
    other.touch(mode=0o755)
    result = flip("cc", other, "app.c")
    assert result.returncode == 2
    assert "does not compile for x86-64" in result.stderr


def test_one_program_mixes_all_compilers(tmp_path):
    fortran = ["-O2", PROGRAMS / "mixed.F90"]
    cc(FLANG, *fortran, "-DNAME=by_flang", "-fPIC", "-c", "-o", "flang.o")
    cc("gfortran", *fortran, "-DNAME=in_library", "-fPIC", "-c", "-o", "library.o")
    cc("gfortran", *fortran, "-DNAME=in_plugin", "-fPIC", "-shared", "-Wl,-z,text", "-o", "plugin.so")
    cc(CLANG, "library.o", "-shared", "-o", "library.so")
    cc("gcc", "-O2", *CLANGS_ATTRIBUTES, "-c", PROGRAMS / "mixed.c", "-o", "main.o")
    (tmp_path / "clang.c").write_text('__attribute__((constructor)) void by_clang(void) { __asm__(""); }\n')
    cc(CLANG, "clang.c", "main.o", "flang.o", tmp_path / "library.so", "-rdynamic", "-o", "app")
    tree = """
        by_clang 1
        main 1
          by_flang 10000
            callback 10000
          in_library 10000
            callback 10000
          in_plugin 10000
            callback 10000
        """
    assert with_sleds("app") == {"by_clang", "main", "callback", "by_flang", "in_library"}
    check_in_every_mode(Hazard("mixed.c", tree, [tmp_path / "plugin.so"]), tmp_path)


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("gcc", "-O3"),
        ("gcc", "-Os -flto"),
        ("gcc", "-O2 -ffunction-sections -fuse-ld=gold -Wl,--icf=all"),
        (CLANG, "-O3"),
    ],
)
def test_survey_counts_every_call_in_the_source(profile, compiler, flags):
    cc(compiler, *flags.split(), PROGRAMS / "survey.c", "-o", "app", options=["--survey"])
    succeed([compiler, *flags.split(), PROGRAMS / "survey.c", "-o", "plain"])
    assert succeed(["./app"]) == succeed(["./plain"])
    once_a_round = dict.fromkeys(["empty", "unused_result", "twin", "scaled"], 100)
    assert profile_of(profile).calls() == {"main": 1, "small": 200, "down": 1000, **once_a_round}
