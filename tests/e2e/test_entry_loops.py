"""LLVM puts the entry sled into a function's first block that is not empty, which can be a loop's head."""

import re
import shlex
import shutil

import pytest
from checks import MODES, flip_messages
from harness import BUILD_DIR, CLANG, FLIP, PROGRAMS, Report, flip, run, run_profiled, succeed
from test_compilers import FLANG, need

SOURCE = PROGRAMS / "entry_loops.c"
LOOPING = (
    "fills_array",
    "burns",
    "switches",
    "switches_with_gap",
    "switches_and_goes_on",
    "calls_afterwards",
    "jumps_afterwards",
)
XRAY = ("-fxray-instrument", "-fxray-instruction-threshold=1")
VARIANTS = (
    "-O2",
    "-O2 -g",
    "-Os -fno-pie -no-pie",
    "-O2 -fno-pie -no-pie",
    "-O3 -fcf-protection -fno-pie -no-pie",
    "-O2 -fno-asynchronous-unwind-tables",
    "-O2 -flto -fuse-ld=lld",
    "-O2 -fbasic-block-sections=all -fuse-ld=lld",
    "-Os -fbasic-block-sections=all -fuse-ld=lld -fno-pie -no-pie",
)


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def truth(build):
    return succeed([build(SOURCE, sleds=False, flags=["-O0"])])


def check_run(truth, profile, env):
    result = run_profiled(["./app"], profile, env=env)
    assert (result.returncode, result.stdout) == (0, truth)
    calls = Report(profile).calls()
    # Where the computed goto leads to the sled, the calls are unknown, and FLIP says so.
    if calls.pop("interprets", None) != 7:
        assert "interprets" not in Report(profile).calls()
        assert "interprets is only sampled" in result.stderr
    assert calls == {"main": 1, **dict.fromkeys(LOOPING, 7)}


def loops_through_sleds(binary):
    """The functions that jump to their own first instruction."""
    listing = succeed(["objdump", "-d", "--no-show-raw-insn", binary])
    bodies = re.findall(r"(?ms)^[0-9a-f]+ <(\w+)>:\n(.*?)\n\n", listing)
    return {name for name, body in bodies if re.search(rf"\tj\w+ +[0-9a-f]+ <{name}>", body)}


@pytest.mark.parametrize("compiler", ["clang-14", CLANG, "clang-22"])
def test_flip_cc_takes_the_sleds_out_of_the_loops(compiler, truth, profile):
    need(compiler)
    succeed([compiler, *shlex.split(flip("flags", compiler).stdout), "-O2", SOURCE, "-o", "unmended"])
    assert loops_through_sleds("unmended") >= {"fills_array", "burns", "jumps_afterwards"}
    succeed([FLIP, "cc", compiler, "-O2", SOURCE, "-o", "app"])
    assert loops_through_sleds("app") <= {"interprets"}
    assert succeed(["./app"]) == truth
    check_run(truth, profile, MODES["off"])


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("command", [[FLIP, "cc", CLANG], [CLANG, *XRAY]], ids=["flip cc", "plain XRay"])
def test_results_and_counts_are_right(command, variant, truth, tmp_path):
    succeed([*command, *variant.split(), SOURCE, "-o", "app"])
    for mode, settings in MODES.items():
        check_run(truth, tmp_path / f"{mode}.flip", settings)


@pytest.mark.parametrize("mended", [True, False])
def test_with_the_compiler_rt_engine(mended, truth, profile):
    options = ["--engine", "compiler-rt", CLANG]
    command = [FLIP, "cc", *options] if mended else [CLANG, *shlex.split(flip("flags", *options).stdout)]
    succeed([*command, "-O2", "-fno-pie", "-no-pie", SOURCE, "-o", "app"])
    check_run(truth, profile, {**MODES["off"], "FLIP_ENGINE": "compiler-rt"})


def test_a_label_at_the_entry_is_named_at_the_link_and_its_function_left_alone(truth, profile):
    result = flip("cc", CLANG, "-O2", "-fno-pie", "-no-pie", SOURCE, "-o", "app")
    assert result.returncode == 0 and "app: interprets is only sampled" in result.stderr
    assert "interprets" not in flip("check", "--list", "app").stdout
    check_run(truth, profile, MODES["off"])


@pytest.mark.parametrize("flags", ["", "-fno-pie -no-pie"])
def test_a_block_elsewhere_that_only_a_computed_goto_reaches(flags, tmp_path, profile):
    (tmp_path / "app.c").write_text(
        "volatile long place, sum;\nvoid** volatile labels;\n"
        "__attribute__((noinline)) void steps(void** code) {\n"
        "  static void* own[] = {&&add, &&triple, &&stop};\n"
        "  for (;;) {\n    if (!code) { labels = own; return; }\n    goto* code[place++];\n"
        "    add: ++sum; continue;\n    triple: sum *= 3; continue;\n    stop: return;\n  }\n}\n"
        "int main(void) { steps(labels); steps(labels); return sum; }\n"
    )
    sections = ["-fbasic-block-sections=all", "-fuse-ld=lld"]
    result = flip("cc", CLANG, "-Os", *sections, *flags.split(), "app.c", "-o", "app")
    assert result.returncode == 0 and "app: steps is only sampled" in result.stderr
    assert run_profiled(["./app"], profile, env=MODES["off"]).returncode == 3
    assert Report(profile).calls() == {"main": 1}


def test_a_stripped_program_without_unwind_tables(truth, profile):
    succeed([CLANG, *XRAY, "-O2", "-s", "-fno-asynchronous-unwind-tables", SOURCE, "-o", "app"])
    assert run_profiled(["./app"], profile, env=MODES["off"]).stdout == truth
    calls = sorted(Report(profile).calls().values())
    assert calls in ([1, *[7] * len(LOOPING)], [1, 7, *[7] * len(LOOPING)])


def test_a_plug_in_that_is_opened_twice(truth, tmp_path, profile):
    succeed([CLANG, *XRAY, "-O2", "-fPIC", "-shared", "-Dmain=plugged", SOURCE, "-o", "loops.so"])
    (tmp_path / "host.c").write_text(
        "#include <dlfcn.h>\nint main(void) { for (int i = 0; i < 2; ++i) {"
        ' void* p = dlopen("./loops.so", RTLD_NOW); ((int (*)(void))dlsym(p, "plugged"))(); dlclose(p); } }'
    )
    succeed([FLIP, "cc", CLANG, "host.c", "-o", "app"])
    assert run_profiled(["./app"], profile, env=MODES["off"]).stdout == 2 * truth
    calls = Report(profile).calls()
    assert [calls[name] for name in LOOPING] == [14] * len(LOOPING)


def test_without_the_planner_unchecked_sleds_are_left_alone(truth, tmp_path):
    (tmp_path / "lib").mkdir()
    shutil.copy(BUILD_DIR / "lib/libflip.so", "lib")
    succeed([CLANG, *XRAY, "-O2", SOURCE, "-o", "app"])
    result = run(["./app"], env={"LD_PRELOAD": tmp_path / "lib/libflip.so", **MODES["off"]})
    assert (result.returncode, result.stdout) == (0, truth)
    assert "only sampled" in flip_messages(result)[0] and "link it with flip cc" in flip_messages(result)[0]


@pytest.mark.parametrize("links_with_flip", [True, False])
def test_with_flang(links_with_flip, tmp_path, profile):
    need(FLANG)
    (tmp_path / "main.f90").write_text(
        "integer(8) fuse\ndo i = 1, 7\nfuse = 100\ncall burn(fuse)\nend do\nend\n"
    )
    succeed([FLIP, "cc", FLANG, "-O2", "-c", PROGRAMS / "entry_loops.f90", "main.f90"])
    succeed([*([FLIP, "cc"] if links_with_flip else []), FLANG, "entry_loops.o", "main.o", "-o", "app"])
    assert ("burn_" in loops_through_sleds("app")) != links_with_flip
    run_profiled(["./app"], profile)
    assert Report(profile).calls()["burn_"] == 7


def test_on_aarch64_such_functions_are_left_alone(tmp_path):
    (tmp_path / "app.c").write_text(
        "volatile long fuse;\nvoid passes(void) { fuse = 1; }\n"
        "const char* scans(const char* text) { while (*text++) {} return text; }\n"
        "void counts(volatile long* left) { while (--*left) {} }\n"
    )
    flags = [
        "--target=aarch64-linux-gnu",
        "-O2",
        "-fPIC",
        "-shared",
        "-nostdlib",
        "-fuse-ld=lld",
        "-fno-builtin",
    ]
    result = flip("cc", CLANG, *flags, "app.c", "-o", "app.so")
    assert result.returncode == 0 and "scans and 1 more are only sampled" in result.stderr
