"""OpenMP with libomp, through OMPT, and with libgomp."""

from pathlib import Path

import pytest
from checks import MODES, NO_TAIL_CALLS, flip_messages, skip_unless_supported
from harness import CLANG, FLIP, LIBFLIP, PROGRAMS, Report, run, run_profiled, succeed
from test_compilers import need

# Spinning threads would starve the others on a small machine.
PASSIVE = {"OMP_WAIT_POLICY": "passive"}
SHARED = ["-shared", "-fPIC"]
BARRIER, END, IDLE = "(OpenMP barrier)", "(OpenMP end of region)", "(OpenMP idle)"
CALLERS = {"main", "two_paths", "first", "second", "nested", "league", "tasks", "solve", "burn"}


def libomp():
    skip_unless_supported("-fopenmp")
    return Path(succeed([CLANG, "-print-resource-dir"]).strip()).parents[1] / "libomp.so"


@pytest.fixture(scope="module")
def compile_openmp(tmp_path_factory):
    directory = tmp_path_factory.mktemp("openmp")

    def compile_once(runtime, shared=False):
        output = directory / (f"plugin-{runtime}.so" if shared else runtime)
        compiler = CLANG if runtime == "libomp" else "gcc"
        # The linker then drops libgomp, of which nothing is left to use.
        libraries = [] if runtime == "libgomp" else ["-Wl,--as-needed", libomp()]
        if not output.exists():
            flags = ["-O2", NO_TAIL_CALLS, "-fopenmp", *(SHARED if shared else [])]
            succeed([FLIP, "cc", compiler, *flags, PROGRAMS / "openmp.c", *libraries, "-o", output])
        return output

    return compile_once


@pytest.fixture(params=["libomp", "libgomp", "gcc-with-libomp"])
def program(request, compile_openmp):
    return compile_openmp(request.param)


def profile_case(command, profile, mode, env=PASSIVE):
    result = run_profiled(command, profile, env={**MODES[mode], **env})
    assert (result.returncode, flip_messages(result)) == (0, [])
    return result, Report(profile)


def burns(report):
    """The nodes of burn(), by their callers in the source. Only outlined functions may lie between those."""
    nodes = {}
    for path, node in report.nodes():
        if path[-1] == "burn":
            assert all(name in CALLERS or "omp_" in name and "." in name for name in path), path
            nodes.setdefault(" ".join(name for name in path if name in CALLERS), []).append(node)
    return nodes


def total(nodes, field):
    return sum(node[field] for node in nodes)


@pytest.mark.parametrize("mode", ["0", "off"])
def test_workers_appear_under_the_path_that_opened_the_region(program, profile, mode):
    _, report = profile_case([program, "two_paths"], profile, mode)
    nodes = burns(report)
    first, second = "main two_paths first solve burn", "main two_paths second solve burn"
    assert set(nodes) == {first, second}
    assert report["burn"]["calls"] == 4
    # More than one thread's share.
    assert total(nodes[first], "total_s") > 0.035
    assert total(nodes[second], "total_s") > 0.07
    if mode == "off":
        assert [node["calls"] for node in nodes[first] + nodes[second]] == [2, 2]
    (outlined,) = [f for f in report.functions if f["name"].startswith("solve [OpenMP")]
    assert outlined["calls"] == 4


@pytest.mark.parametrize("mode", ["0", "off"])
def test_nested_regions(program, profile, mode):
    _, report = profile_case([program, "nested"], profile, mode)
    assert set(burns(report)) == {"main nested solve burn"}
    assert report["burn"]["calls"] == 4


@pytest.mark.parametrize("mode", ["0", "off"])
@pytest.mark.parametrize("runtime", ["libomp", "gcc-with-libomp"])  # libgomp runs teams one after another.
def test_a_league_of_teams(compile_openmp, profile, runtime, mode):
    program = compile_openmp(runtime)
    _, report = profile_case([program, "league"], profile, mode, {**PASSIVE, "KMP_TEAMS_THREAD_LIMIT": 2})
    assert set(burns(report)) == {"main league burn"}
    assert report["burn"]["calls"] == 2


@pytest.mark.parametrize("mode", ["0", "off"])
def test_tasks_that_run_at_a_barrier_are_work(program, profile, mode):
    _, report = profile_case([program, "tasks"], profile, mode)
    assert set(burns(report)) == {"main tasks burn"}
    assert report["burn"]["calls"] == 8
    assert [f["name"] for f in report.functions if f["module"] == program.name and "omp_" in f["name"]] == []


def test_sleeping_workers_are_waiting_or_idle(program, profile):
    _, report = profile_case([program, "waits"], profile, "3%")
    waits = {path: node["total_s"] for path, node in report.nodes() if node["role"] == "waiting"}
    assert {(path[:2], path[-1]) for path in waits} == {
        (("main", "waits"), BARRIER),
        (("main", "waits"), END),
        ((IDLE,), IDLE),
    }
    assert report[BARRIER]["calls"] == report[END]["calls"] == 2
    assert report[BARRIER]["total_s"] > 0.01
    assert report[END]["total_s"] > 0.1
    assert report[IDLE]["total_s"] > 0.29


@pytest.mark.parametrize("runtime", ["libomp", "libgomp"])
def test_spinning_workers_are_waiting_or_idle_when_only_sampled(compile_openmp, profile, runtime):
    spin = {"OMP_WAIT_POLICY": "active", "GOMP_SPINCOUNT": "infinite", "KMP_USE_YIELD": "0"}
    _, report = profile_case([compile_openmp(runtime), "waits"], profile, "0", spin)
    waiting_s = [report[name]["self_s"] for name in (END, IDLE)]
    assert min(waiting_s) > 0
    assert report.json["waiting_s"] > 0.9 * sum(f["self_s"] - f["blocked_s"] for f in report.functions)


def test_tiny_regions_are_demoted_and_counted_exactly(program, profile):
    _, report = profile_case([program, "tiny"], profile, "3%")
    assert [(report[name]["calls"], report[name]["tier"]) for name in (END, "leaf")] == [
        (200_000, "counted")
    ] * 2


@pytest.mark.parametrize("mode", ["off", "stress"])
def test_results_are_unchanged(program, profile, mode):
    result, report = profile_case([program, "constructs"], profile, mode)
    assert result.stdout == succeed([program, "constructs"], env=PASSIVE)
    assert report[END]["calls"] == 12


def test_a_program_that_is_linked_with_libflip(profile):
    source = profile.parent / "app.c"
    source.write_text('int puts(const char*);\nint main(void) {\n#pragma omp parallel\nputs("here");\n}\n')
    program = source.with_suffix("")
    succeed([FLIP, "cc", "--link", "gcc", "-fopenmp", "-Wl,--as-needed", source, "-o", program])
    assert succeed([program], env={"FLIP_OUTPUT": profile, "OMP_NUM_THREADS": 3, **PASSIVE}) == "here\n" * 3
    assert [Report(profile)[name]["calls"] for name in ("main [OpenMP 0]", END)] == [3, 3]


def compile_text(directory, name, text, *flags):
    """With GCC, without sleds."""
    (directory / f"{name}.c").write_text(text)
    succeed(["gcc", "-O2", "-Wl,--no-as-needed", directory / f"{name}.c", *flags, "-o", directory / name])
    return directory / name


def test_a_program_that_probes_for_openmp_finds_none(tmp_path):
    text = """
        #include <dlfcn.h>
        void GOMP_barrier(void) __attribute__((weak));
        int main(void) { return GOMP_barrier != 0 || dlsym(0, "GOMP_parallel") != 0; }
    """
    assert run([compile_text(tmp_path, "app", text)], env={"LD_PRELOAD": LIBFLIP}).returncode == 0


def test_a_team_may_wait_inside_dlopen(build, tmp_path):
    text = """
        #include <stdio.h>
        __attribute__((constructor)) void greet(void) {
          #pragma omp parallel num_threads(2)
          {
            puts("here");
            #pragma omp taskwait
          }
        }
    """
    plugin = compile_text(tmp_path, "plugin", text, "-fopenmp", *SHARED)
    host = build("openmp_host.c", sleds=False)
    assert succeed([host, "greet", plugin], env={"LD_PRELOAD": LIBFLIP, **PASSIVE}) == "here\n" * 4


def test_looking_for_a_tool_runs_no_constructor_early(build, profile):
    text = """
        #include <stdio.h>
        int omp_get_max_threads(void);
        __attribute__((constructor)) static void greet(void) { omp_get_max_threads(); puts(NAME); }
        void nothing(void) {}
    """
    library = libomp()
    for name in "abc":
        library = compile_text(profile.parent, name, text, f'-DNAME="{name}"', library, *SHARED)
    result, _ = profile_case([build("openmp_host.c"), "nothing", library], profile, "off")
    assert result.stdout.split() == ["a", "b", "c"]


def test_a_tool_in_front_of_libgomp_keeps_working(compile_openmp, profile):
    text = """
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        void GOMP_parallel(void* body, void* data, unsigned threads, unsigned flags) {
          puts("seen");
          ((__typeof__(&GOMP_parallel))dlsym(RTLD_NEXT, "GOMP_parallel"))(body, data, threads, flags);
        }
    """
    env = {"LD_PRELOAD": f"{LIBFLIP}:{compile_text(profile.parent, 'tool', text, *SHARED)}", **PASSIVE}
    assert (
        succeed([compile_openmp("libgomp"), "two_paths"], env={"FLIP_OUTPUT": profile, **env}) == "seen\n" * 2
    )
    assert Report(profile)[END]["calls"] == 4


def test_libomp_in_the_place_of_libgomp(compile_openmp, profile):
    (profile.parent / "libgomp.so.1").symlink_to(libomp())
    env = {"LD_LIBRARY_PATH": profile.parent, **PASSIVE}
    _, report = profile_case([compile_openmp("libgomp"), "two_paths"], profile, "off", env)
    assert report[END]["calls"] == 4


def test_plugins_with_runtimes_of_their_own(build, compile_openmp, profile):
    plugins = [compile_openmp(runtime, shared=True) for runtime in ("libgomp", "gcc-with-libomp", "libomp")]
    command = [build("openmp_host.c"), "constructs", *plugins]
    result, report = profile_case(command, profile, "off")
    assert result.stdout == succeed(command, env=PASSIVE)
    assert {path[:2] for path, _ in report.nodes() if path[-1] == "leaf"} == {("main", "constructs")}
    assert report.calls()["leaf"] == 6


@pytest.mark.parametrize("variable", ["OMP_TOOL_LIBRARIES", "LD_PRELOAD"])
def test_the_users_own_tool_keeps_working(build, compile_openmp, profile, variable):
    program = compile_openmp("libomp")
    tool = build("ompt_tool.c", flags=SHARED, name="tool.so", sleds=False)
    result = run_profiled([program, "two_paths"], profile, env={variable: tool, **PASSIVE})
    assert (result.returncode, result.stdout) == (0, "the tool saw 2 regions\n")
    (message,) = flip_messages(result)
    assert "another OMPT tool" in message
    assert Report(profile)["burn"]["calls"] == 4


@pytest.mark.parametrize("compiler", ["gfortran", "flang-22"])
def test_fortran_regions_are_named_after_their_procedure(profile, compiler):
    need(compiler)
    flags = [] if compiler == "gfortran" else [f"-L{libomp().parent}"]
    succeed(
        [FLIP, "cc", compiler, "-fopenmp", *flags, PROGRAMS / "openmp.f90", "-o", "app"], cwd=profile.parent
    )
    result, report = profile_case([profile.parent / "app"], profile, "off")
    assert result.stdout.split() == ["2"]
    (opener,) = [node for _, node in report.nodes() if node["name"] == "grid::relax"]
    (outlined,) = [node for node in opener["children"] if node["name"].startswith("grid::relax [OpenMP")]
    assert outlined["calls"] == 2
