"""Functions are told apart by module and address, and never get another's name."""

import shutil
from pathlib import Path

import pytest
from checks import MODES, NO_TAIL_CALLS, at_every_level_and_mode, calls_by_address, symbol_addresses
from harness import PROGRAMS, Report, run_profiled, succeed

SIMPLE_CALLS = {"main": 1, "branch": 100000, "leaf": 200000}


@at_every_level_and_mode
def test_similar_names_stay_apart(build, profile, level, mode):
    program = build("names.c", "namesake.c", flags=[level, NO_TAIL_CALLS])
    assert run_profiled([program], profile, env=MODES[mode]).returncode == 0
    report = Report(profile)
    assert report.calls() == {
        "main": 1,
        "call_namesake": 1,
        "namesake": 3000,
        "f": 3000,
        "i": 4000,
        "__solver_MOD_step": 5000,
        "_QMsolverPstep": 6000,
        "step_": 7000,
        "step": 8000,
        "step.cold": 9000,
        "step.part.0": 10000,
        "step.part.1": 11000,
        "_Z4stepi": 12000,
        "_Z4stepi.part.0": 13000,
    }
    namesakes = {Path(f["file"]).name: f["calls"] for f in report.functions if f["symbol"] == "namesake"}
    assert namesakes == {"names.c": 1000, "namesake.c": 2000}

    names = {f["symbol"]: f["name"] for f in report.functions if f["calls"]}
    assert names.pop("_QMsolverPstep") == names["__solver_MOD_step"] == "solver::step"
    assert len(set(names.values())) == len(names)
    assert (names["f"], names["i"], names["_Z4stepi"]) == ("f", "i", "step(int)")


def build_simple(build, level, *flags):
    # With -rdynamic, `leaf` is the only function that stripping leaves without a name.
    return build("simple.c", flags=[level, NO_TAIL_CALLS, "-rdynamic", "-Wl,--build-id", *flags])


def line_of_leaf():
    lines = (PROGRAMS / "simple.c").read_text().splitlines()
    return 1 + next(number for number, line in enumerate(lines) if "long leaf(" in line)


def strip_into(directory, program, debug_file_from=None):
    stripped = directory / program.name
    options = []
    if debug_file_from is not None:
        debug_file = stripped.with_suffix(".debug")
        succeed(["objcopy", "--only-keep-debug", debug_file_from, debug_file])
        options.append(f"--add-gnu-debuglink={debug_file}")
    succeed(["objcopy", "--strip-all", *options, program, stripped])
    return stripped


def check_leaf_is_module_and_offset(report, original):
    addresses = symbol_addresses(original)
    assert calls_by_address(report) == {addresses[symbol]: calls for symbol, calls in SIMPLE_CALLS.items()}
    (leaf,) = (f for f in report.functions if f["calls"] == SIMPLE_CALLS["leaf"])
    assert leaf["name"] == f"simple+{addresses['leaf']:#x}"
    assert not leaf["file"]


@at_every_level_and_mode
def test_stripped_function_is_module_and_offset(build, profile, level, mode):
    program = build_simple(build, level)
    assert run_profiled([strip_into(profile.parent, program)], profile, env=MODES[mode]).returncode == 0
    report = Report(profile)
    check_leaf_is_module_and_offset(report, program)
    assert report["branch"]["calls"] == SIMPLE_CALLS["branch"]


@at_every_level_and_mode
def test_separate_debug_file_gives_names_and_lines(build, profile, level, mode):
    program = build_simple(build, level)
    stripped = strip_into(profile.parent, program, debug_file_from=program)
    assert run_profiled([stripped], profile, env=MODES[mode]).returncode == 0
    report = Report(profile)
    assert report.calls() == SIMPLE_CALLS
    assert (Path(report["leaf"]["file"]).name, report["leaf"]["line"]) == ("simple.c", line_of_leaf())


def test_debug_file_of_another_build_is_not_believed(build, profile):
    program = build_simple(build, "-O2")
    stripped = strip_into(
        profile.parent, program, debug_file_from=build_simple(build, "-O2", "-Dleaf=impostor")
    )
    assert run_profiled([stripped], profile).returncode == 0
    check_leaf_is_module_and_offset(Report(profile), program)


@pytest.mark.parametrize("fate", ["rebuilt", "deleted"])
@at_every_level_and_mode
def test_profile_outlives_its_binary(build, profile, fate, level, mode):
    program = Path(shutil.copy(build_simple(build, level), profile.parent))
    assert run_profiled([program], profile, env=MODES[mode]).returncode == 0
    program.unlink()
    if fate == "rebuilt":
        shutil.copy(build("names.c", "namesake.c", flags=[level, NO_TAIL_CALLS]), program)
    report = Report(profile)
    assert report.calls() == SIMPLE_CALLS
    assert {Path(f["file"]).name for f in report.functions if f["calls"] and f["file"]} <= {"simple.c"}


def test_a_function_without_code_does_not_lend_its_name_to_the_next(build, profile, tmp_path):
    (tmp_path / "empty.c").write_text(
        "void gone(void) { __builtin_unreachable(); }\n"
        '__attribute__((noinline)) void working(void) { __asm__ volatile(""); }\n'
        "int main(void) { working(); }\n"
    )
    program = build(tmp_path / "empty.c")
    assert symbol_addresses(program)["gone"] == symbol_addresses(program)["working"]
    run_profiled([program], profile)
    assert Report(profile).calls() == {"main": 1, "working": 1}
