"""The ways into a program, and what FLIP says and does before main."""

import re
import shutil

import pytest
from checks import MODES, NO_TAIL_CALLS, build_plugin, flip_messages
from harness import CLANG, LIBFLIP, Report, flip, run, run_profiled, succeed

SIMPLE_CALLS = {"main": 1, "branch": 100000, "leaf": 200000}
PRELOAD = {"LD_PRELOAD": LIBFLIP}
LINK_FLIP = [f"-L{LIBFLIP.parent}", f"-Wl,-rpath,{LIBFLIP.parent}", "-lflip"]


@pytest.mark.parametrize("way", ["preload", "flip run", "link", "link and flip run"])
@pytest.mark.parametrize("mode", MODES)
def test_every_way_in_sees_library_constructors_and_destructors(build, tmp_path, way, mode):
    libraries = [build_plugin(build, name) for name in ("one", "two")]
    flags = ["-O2", NO_TAIL_CALLS, *libraries, *(f"-Wl,-rpath,{library.parent}" for library in libraries)]
    unlinked = build("library_user.c", flags=flags)
    program = build("library_user.c", flags=[*flags, *LINK_FLIP]) if "link" in way else unlinked
    if "flip run" in way:
        result = flip("run", "--", program, env=MODES[mode], cwd=tmp_path)
    else:
        result = run([program], env={**MODES[mode], **(PRELOAD if way == "preload" else {})}, cwd=tmp_path)

    assert (result.returncode, result.stdout) == (0, succeed([unlinked]))
    assert [path.name for path in tmp_path.iterdir()] == ["library_user.flip"]
    once = ["main", "one_init", "two_init", "one_run", "two_run", "one_fini", "two_fini"]
    expected = {**dict.fromkeys(once, 1), "one_leaf": 200000, "two_leaf": 300000}
    assert Report(tmp_path / "library_user.flip").calls() == expected


def test_relative_output_stays_put_after_chdir(build, tmp_path):
    program = build("surroundings.c", flags=["-O2", NO_TAIL_CALLS])
    succeed([program, "changes_directory"], env={**PRELOAD, "FLIP_OUTPUT": "here.flip"}, cwd=tmp_path)
    assert Report(tmp_path / "here.flip").calls() == {"main": 1, "work": 1, "leaf": 100000}


@pytest.mark.parametrize(
    ("variable", "value", "named"),
    [
        ("FLIP_OVERHEAD_TARGET", "fast", "FLIP_OVERHEAD_TARGET"),
        ("FLIP_OVERHEAD_TARGET", "0.03", "FLIP_OVERHEAD_TARGET"),
        ("FLIP_SNAPSHOT_INTERVAL", "soon", "FLIP_SNAPSHOT_INTERVAL"),
        ("FLIP_ENGINE", "steam", "FLIP_ENGINE"),
        ("FLIP_ENGINE", "compiler-rt", "--engine compiler-rt"),  # The program is not linked for it.
        ("FLIP_CLOCK", "sundial", "FLIP_CLOCK"),
        ("FLIP_STRESS", "perhaps", "FLIP_STRESS"),
        ("FLIP_FILTER", "missing.filter", "missing.filter"),
        ("FLIP_FILTER", "broken.filter", "broken.filter:2"),
        ("FLIP_OUTPUT", "broken.filter/out.flip", "out.flip"),
    ],
)
def test_bad_setting_stops_the_program_before_main(build, tmp_path, variable, value, named):
    (tmp_path / "broken.filter").write_text("SCOREP_REGION_NAMES_BEGIN\nleaf\nSCOREP_REGION_NAMES_END\n")
    result = run([build("simple.c")], env={**PRELOAD, variable: value}, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    (message,) = result.stderr.splitlines()
    assert message.startswith("flip: ")
    assert named in message
    assert [path.name for path in tmp_path.iterdir()] == ["broken.filter"]


@pytest.mark.parametrize("settings", [{}, {"FLIP_OVERHEAD_TARGET": "fast"}], ids=["good", "bad"])
@pytest.mark.parametrize("case", ["queries_signals", "counts_on_descriptor_numbers"])
def test_preloaded_process_without_sleds_is_left_alone(build, tmp_path, case, settings):
    command = [build("surroundings.c", sleds=False), case]
    assert run(command, env={**PRELOAD, **settings}, cwd=tmp_path) == run(command)
    assert list(tmp_path.iterdir()) == []


def test_preloaded_process_without_sleds_gets_no_thread_or_handler(tmp_path):
    command = ["grep", "-E", "^(Threads|SigCgt|SigBlk)", "/proc/self/status"]
    assert succeed(command, env=PRELOAD, cwd=tmp_path) == succeed(command)


def test_program_behind_a_shell_is_profiled(build, tmp_path):
    succeed(["sh", "-c", '"$0"; true', build("simple.c")], env=PRELOAD, cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["simple.flip"]
    assert Report(tmp_path / "simple.flip").calls() == SIMPLE_CALLS


def test_running_a_program_without_sleds_names_the_remedy(build, profile):
    result = run_profiled([build("simple.c", sleds=False)], profile)
    assert "flip cc" in "".join(flip_messages(result))


def test_filter_rule_that_matches_nothing_is_reported(build, profile, tmp_path):
    rules = tmp_path / "rules.filter"
    rules.write_text("SCOREP_REGION_NAMES_BEGIN\n  EXCLUDE leaf\n  EXCLUDE laef\nSCOREP_REGION_NAMES_END\n")
    result = run_profiled([build("simple.c")], profile, env={"FLIP_FILTER": rules})
    assert result.returncode == 0
    (message,) = flip_messages(result)
    assert "laef" in message
    report = Report(profile)
    assert report.calls() == {"main": 1, "branch": 100000}
    assert "laef" in str(report.json["warnings"])


def test_filter_that_leaves_nothing_is_reported(build, profile, tmp_path):
    rules = tmp_path / "rules.filter"
    rules.write_text("SCOREP_REGION_NAMES_BEGIN\n  EXCLUDE *\nSCOREP_REGION_NAMES_END\n")
    result = run_profiled([build("simple.c")], profile, env={"FLIP_FILTER": rules})
    assert "filter" in "".join(flip_messages(result))


def test_earlier_profiles_are_kept(build, tmp_path):
    program = shutil.copy(build("tier_changes.c"), tmp_path / "app")
    results = [run([program], env={**PRELOAD, "ROUNDS": rounds}, cwd=tmp_path) for rounds in (1, 2, 3)]
    assert flip_messages(results[0]) == []
    assert "app.1.flip" in results[1].stderr
    assert "app.2.flip" in results[2].stderr
    leaves = [Report(tmp_path / name)["leaf"]["calls"] for name in ("app.1.flip", "app.2.flip", "app.flip")]
    assert leaves == [80000, 160000, 240000]


def test_directory_of_other_files_is_not_taken_for_a_profile(build, profile):
    profile.mkdir()
    (profile / "results.txt").write_text("precious")
    result = run([build("simple.c")], env={**PRELOAD, "FLIP_OUTPUT": profile})
    assert (result.returncode, result.stdout) == (2, "")
    assert [path.name for path in profile.iterdir()] == ["results.txt"]


def test_runtime_needs_only_glibc():
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", succeed(["readelf", "--dynamic", LIBFLIP]))
    assert {name for name in needed if not name.startswith("ld-linux")} <= {"libc.so.6", "libm.so.6"}


def exported_by(library):
    lines = succeed(["nm", "--dynamic", "--defined-only", library]).splitlines()
    return {line.split()[2].partition("@")[0] for line in lines}


def test_runtime_exports_only_interposers_and_its_api():
    exported = exported_by(LIBFLIP)
    libc = exported_by(succeed([CLANG, "-print-file-name=libc.so.6"]).strip())
    hooks = {"__gmon_start__", "__cxa_begin_catch", "ompt_start_tool", "__asan_default_options"}
    assert {name for name in exported - libc - hooks if not name.startswith(("flip_", "GOMP_"))} == set()
    assert "pthread_create" in exported
    assert exported.isdisjoint({"malloc", "free", "memcpy"})
