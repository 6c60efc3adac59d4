"""Plug-ins, shared libraries and the ways to link a program."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from checks import (
    MODES,
    NO_TAIL_CALLS,
    Hazard,
    at_every_level_and_mode,
    build_hazard,
    build_plugin,
    calls_by_address,
    check_hazard,
    flip_messages,
    skip_unless_supported,
    symbol_addresses,
)
from harness import LINKER, Report, facts, run, run_profiled, succeed


def hosting(case, tree):
    return Hazard("plugin_host.c", tree, [case], flags=["-rdynamic"])


def alternating(case, loads, calls):
    tree = f"""
        main 1
          open_plugin {2 * loads}
            one_init {loads}
            two_init {loads}
          call_plugin {2 * loads}
            one_run {loads}
              one_leaf {calls}
            two_run {loads}
              two_leaf {2 * calls}
          close_plugin {2 * loads}
            one_fini {loads}
            two_fini {loads}
        """
    return hosting(case, tree)


PLUGINS = {
    "left_open": hosting(
        "left_open",
        """
        main 1
          open_plugin 1
            one_init 1
          call_plugin 1
            one_run 1
              one_leaf 500000
        one_fini 1
        """,
    ),
    "at_one_address": alternating("in_turn", loads=10, calls=200000),
    "under_one_path": alternating("under_one_path", loads=1, calls=200000),
    "from_many_threads": hosting(
        "from_many_threads",
        """
        main 1
        worker 8
          open_plugin 1600
            one_init ?
            two_init ?
          call_plugin 1600
            one_run 800
              one_leaf 160000
            two_run 800
              two_leaf 320000
          close_plugin 1600
            one_fini ?
            two_fini ?
        """,
    ),
}


def build_host(build, hazard, level="-O2"):
    """Returns the hazard, with the plug-ins among its arguments, and the program."""
    plugins = [build_plugin(build, plugin, level) for plugin in ("one", "two")]
    return replace(hazard, arguments=[*hazard.arguments, *plugins]), build_hazard(build, hazard, level)


def run_host(build, profile, name, env):
    hazard, host = build_host(build, PLUGINS[name])
    result = run_profiled([host, *hazard.arguments], profile, env=env)
    assert result.returncode == 0, result.stderr
    return result, Report(profile)


@pytest.mark.parametrize("name", PLUGINS)
@at_every_level_and_mode
def test_plugins(build, profile, name, level, mode):
    check_hazard(*build_host(build, PLUGINS[name], level), profile, MODES[mode])


def test_plugins_at_one_address_keep_their_own_modules(build, profile):
    result, report = run_host(build, profile, "at_one_address", MODES["3%"])
    assert facts(result)["address_reused"] != [0]
    assert report["one_leaf"]["address"] == report["two_leaf"]["address"]
    assert (report["one_leaf"]["module"], report["two_leaf"]["module"]) == ("libone.so", "libtwo.so")


def test_plugins_follow_the_filter(build, profile, tmp_path):
    rules = tmp_path / "rules.filter"
    rules.write_text("SCOREP_REGION_NAMES_BEGIN\n  EXCLUDE one_leaf two_init\nSCOREP_REGION_NAMES_END\n")
    _, report = run_host(build, profile, "at_one_address", {**MODES["off"], "FLIP_FILTER": rules})
    calls = report.calls()
    assert calls.keys().isdisjoint({"one_leaf", "two_init"})
    assert (calls["one_init"], calls["two_leaf"]) == (10, 400000)
    assert report.json["warnings"] == []  # Both rules matched in the end.


def test_plugins_follow_the_controller(build, profile):
    _, report = run_host(build, profile, "left_open", {**MODES["3%"], "ROUNDS": 10_000_000})
    assert (report["one_leaf"]["tier"], report["one_leaf"]["calls"]) == ("counted", 10_000_000)
    assert report["one_run"]["tier"] == "timed"


def test_hot_function_in_a_destructor_is_demoted_during_dlclose(build, profile):
    tree = """
        main 1
          open_plugin 1
            one_init 1
          close_plugin 1
            one_fini 1
              one_run 1
                one_leaf 5000000
        """
    leaf = check_hazard(*build_host(build, hosting("hot_destructor", tree)), profile, MODES["3%"])["one_leaf"]
    assert leaf["timed_calls"] < leaf["calls"] / 10


def test_plugin_opened_after_clearenv_is_patched(build, profile):
    hazard = hosting("after_clearenv", PLUGINS["left_open"].tree)
    check_hazard(*build_host(build, hazard), profile, MODES["3%"])


@at_every_level_and_mode
def test_dlopen_searches_by_its_callers_runpath_and_origin(build, profile, level, mode):
    common = [level, NO_TAIL_CALLS, "-Wl,--enable-new-dtags,-rpath,$ORIGIN/plugins"]
    as_library = ["-DLIBRARY", "-shared", "-fPIC", "-Wl,-soname,libopener.so"]
    library = build("search_paths.c", flags=[*common, *as_library], name="libopener.so")
    program = build("search_paths.c", flags=[*common, library, "-Wl,-rpath,$ORIGIN/lib"])
    for file, directory in [
        (program, "app"),
        (build_plugin(build, "one", level), "app/plugins"),
        (library, "app/lib"),
        (build_plugin(build, "two", level), "app/lib/plugins"),
    ]:
        (profile.parent / directory).mkdir()
        shutil.copy(file, profile.parent / directory)

    tree = """
        main 1
          one_init 2
          one_run 2
            one_leaf 200000
          one_fini 2
          in_library 1
            two_init 2
            two_run 2
              two_leaf 200000
            two_fini 2
        """
    check_hazard(Hazard("search_paths.c", tree), profile.parent / "app" / program.name, profile, MODES[mode])


@at_every_level_and_mode
def test_libraries_loaded_at_start_up(build, profile, level, mode):
    tree = """
        one_init 1
        two_init 1
        main 1
          one_run 1
            one_leaf 200000
          two_run 1
            two_leaf 300000
        one_fini 1
        two_fini 1
        """
    libraries = [build_plugin(build, name, level) for name in ("one", "two")]
    rpaths = [f"-Wl,-rpath,{library.parent}" for library in libraries]
    hazard = Hazard("library_user.c", tree, flags=[*libraries, *rpaths])
    check_hazard(hazard, build_hazard(build, hazard, level), profile, MODES[mode])


PYTHON = Path("/usr/bin/python3")
PYTHON_SCRIPT = """
import threading

imported = threading.Event()
thread = threading.Thread(target=lambda: imported.wait() and extension.work(300000))
thread.start()
import extension
imported.set()
calls = extension.work(200000)
thread.join()
print(calls)
"""


@pytest.mark.parametrize("mode", MODES)
def test_extension_module_in_an_interpreter_without_sleds(build, profile, mode):
    if not PYTHON.exists():
        pytest.skip(f"{PYTHON} is not installed")
    headers = Path(succeed([PYTHON, "-c", "import sysconfig; print(sysconfig.get_path('include'))"]).strip())
    if not (headers / "Python.h").exists():
        pytest.skip("Python.h is missing; install python3-dev")
    flags = ["-O2", NO_TAIL_CALLS, "-shared", "-fPIC", f"-I{headers}"]
    extension = build("python_extension.c", flags=flags, name="extension.so")
    tree = """
        PyInit_extension 1
        work 2
          leaf 500000
        """
    hazard = Hazard("python_extension.c", tree, ["-c", PYTHON_SCRIPT], env={"PYTHONPATH": extension.parent})
    check_hazard(hazard, PYTHON, profile, MODES[mode])


SIMPLE = Hazard(
    "simple.c",
    """
    main 1
      branch 100000
        leaf 200000
    """,
)
LINKS = {
    "pie": (LINKER, ["-fPIE", "-pie"]),
    "no_pie": (LINKER, ["-fno-pie", "-no-pie"]),
    "bfd": ("bfd", []),
    "gold": ("gold", []),
    "lld": ("lld", []),
    "lto": (LINKER, ["-flto"]),
    "thin_lto": ("lld", ["-flto=thin"]),
    "gc_sections": (LINKER, ["-ffunction-sections", "-Wl,--gc-sections"]),
    "cf_protection": (LINKER, ["-fcf-protection=full"]),
}


@pytest.mark.parametrize("name", LINKS)
@at_every_level_and_mode
def test_ways_to_link(build, profile, name, level, mode):
    linker, flags = LINKS[name]
    skip_unless_supported(*flags, *([f"-fuse-ld={linker}"] if linker else []))
    program = build(SIMPLE.source, flags=[level, NO_TAIL_CALLS, *flags], linker=linker)
    check_hazard(SIMPLE, program, profile, MODES[mode])


@pytest.mark.parametrize("linker", ["gold", "lld"])
@at_every_level_and_mode
def test_folded_functions_are_aliases(build, profile, linker, level, mode):
    skip_unless_supported(f"-fuse-ld={linker}")
    program = build("twins.c", flags=[level, "-ffunction-sections", "-Wl,--icf=all"], linker=linker)
    addresses = symbol_addresses(program)
    if addresses["first_twin"] != addresses["second_twin"]:
        pytest.skip(f"{linker} does not fold functions that have sleds")
    result = run_profiled([program], profile, env=MODES[mode])
    assert result == run([program])

    report = Report(profile)
    assert calls_by_address(report) == {
        addresses["main"]: 1,
        addresses["first_twin"]: 200000,
        addresses["original"]: 200000,
    }
    names = [{f["symbol"], *f["aliases"]} for f in report.functions]
    assert {"first_twin", "second_twin"} in names
    assert {"original", "other_name"} in names


def build_counted_library(build, *flags):
    return build("counted_library.c", flags=["-O2", NO_TAIL_CALLS, "-shared", "-fPIC", *flags], name="lib.so")


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_threads_of_a_deeply_bound_plugin_have_counters_of_their_own(build, profile, binding):
    command = [build("opener.c"), "deep", build_counted_library(build, f"-Wl,-z,{binding}")]
    assert run_profiled(command, profile, env={**MODES["0"], "ROUNDS": 2_000_000}).returncode == 0
    report = Report(profile)
    assert (report.json["threads"], report["leaf"]["calls"]) == (5, 8_000_010)


@pytest.mark.parametrize("flag", ["-nostartfiles", "-nostdlib"])
def test_plugin_without_start_files_is_counted(build, profile, flag):
    command = [build("opener.c"), "plain", build_counted_library(build, flag, "-lc")]
    assert flip_messages(run_profiled(command, profile, env={"ROUNDS": 1000})) == []
    assert Report(profile)["leaf"]["calls"] == 4010


@pytest.mark.parametrize(
    ("how", "flags", "named"), [("plain", ["-nostartfiles"], "_init"), ("namespace", [], "dlmopen")]
)
@pytest.mark.parametrize("then", [[], ["close"]], ids=["left open", "closed"])
def test_plugin_that_flip_cannot_hear_of_is_named(build, profile, how, flags, named, then):
    compiled = build("counted_library.c", flags=["-O2", "-c", "-fPIC"], name="lib.o")
    library = build(compiled, flags=["-shared", *flags], name="lib.so", sleds=False)
    result = run_profiled([build("opener.c"), how, library, *then], profile)
    assert (result.returncode, result.stdout) == (0, "done\n")
    (message,) = flip_messages(result)
    assert str(library) in message
    assert named in message
    assert named in str(Report(profile).json["warnings"])


def test_program_that_also_replaces_the_allocators_inner_names(build, profile):
    program = build("own_malloc.c", flags=["-O2", "-DREPLACES_INNER_NAMES", "-rdynamic"])
    result = run_profiled([program], profile)
    assert (result.returncode, result.stdout) == (0, "50000\n50000\n")
