"""Programs that have a sanitizer, Valgrind, gprof, Go or a preloaded library in them beside FLIP."""

import re
import shutil
import signal
from pathlib import Path

import pytest
from checks import MODES, NO_TAIL_CALLS, flip_messages
from harness import CLANG, FLIP, PROGRAMS, Report, run, run_profiled, succeed, under_flip

ONLY_LAST_SNAPSHOT = {"FLIP_SNAPSHOT_INTERVAL": "off"}
CHECKED_CALLS = {"main": 1, "worker": 2, "work": 4, "leaf": 400000, "on_signal": 1}

# What each finds in checked.c, and a phrase of its report.
FINDINGS = {
    "address": {"overflows": "heap-buffer-overflow", "leaks": "Direct leak", "crashes": "SEGV on unknown"},
    "leak": {"leaks": "Direct leak"},
    "thread": {"races": "data race", "crashes": "SEGV on unknown"},
    "memory": {"reads_garbage": "use-of-uninitialized-value"},
    "undefined": {"wraps": "signed integer overflow"},
}
# GCC's static LeakSanitizer fails to start even without FLIP, and Clang has only a static one.
SANITIZERS = [
    *(("gcc", name, "") for name in ("address", "leak", "thread", "undefined")),
    ("gcc", "address", "-static-libasan"),
    ("gcc", "thread", "-static-libtsan"),
    ("gcc", "undefined", "-static-libubsan"),
    *((CLANG, name, "") for name in FINDINGS),
    *((CLANG, name, "-shared-libsan") for name in ("address", "thread", "undefined")),
]


def require(program):
    if shutil.which(program) is None:
        pytest.skip(f"{program} is not installed")


def compile_with(compiler, source, output, *flags, link=False):
    words = [compiler, PROGRAMS / source, "-O1", "-gdwarf-4", "-w", "-pthread", *flags, "-o", output]
    succeed([FLIP, "cc", *(["--link"] if link else []), *words])
    return output


def calls_in(profile, names):
    calls = Report(profile).calls()
    return {name: calls.get(name) for name in names}


def names_in_stacks(text):
    return set(re.findall(r"(\w+) \S*(?:checked\.c|common\.h):\d", text))


@pytest.mark.parametrize(("compiler", "sanitizer", "runtime"), SANITIZERS)
def test_sanitizer_finds_the_same_and_counts_are_exact(tmp_path, compiler, sanitizer, runtime):
    flags = [f"-fsanitize={sanitizer}", *runtime.split()]
    if runtime == "-shared-libsan":
        library = succeed([CLANG, "-print-file-name=libclang_rt.asan-x86_64.so"]).strip()
        flags.append(f"-Wl,-rpath,{Path(library).parent}")
    alone = compile_with(compiler, "checked.c", tmp_path / "alone", *flags)
    linked = compile_with(compiler, "checked.c", tmp_path / "linked", *flags, link=True)

    for fault, phrase in {"none": "", **FINDINGS[sanitizer]}.items():
        plain = run([alone, fault])
        # That clock is the one that sanitizers intercept.
        settings = {**ONLY_LAST_SNAPSHOT, **({} if phrase else {"FLIP_CLOCK": "monotonic"})}
        for way, command in {"run": [FLIP, "run", alone], "link": [linked]}.items():
            profile = tmp_path / f"{fault}-{way}.flip"
            result = run([*command, fault], env={"FLIP_OUTPUT": profile, **settings})
            assert (result.returncode, result.stdout) == (plain.returncode, plain.stdout), result.stderr
            assert phrase in result.stderr if phrase else result.stderr == ""
            assert not re.search("libflip|flip::|^flip: ", result.stderr, re.MULTILINE), result.stderr
            assert names_in_stacks(result.stderr) == names_in_stacks(plain.stderr)
            expected = {**CHECKED_CALLS, **({fault: 1} if phrase else {})}
            assert calls_in(profile, expected) == expected


def test_signal_works_under_shared_tsan(tmp_path, profile):
    source = tmp_path / "handles.c"
    source.write_text(
        "#include <signal.h>\nstatic volatile sig_atomic_t seen;\nstatic void note(int s) { seen = s; }\n"
        "int main(void) { signal(SIGUSR1, note); raise(SIGUSR1); return seen != SIGUSR1; }\n"
    )
    program = compile_with("gcc", source, tmp_path / "app", "-fsanitize=thread")
    assert run_profiled([program], profile).returncode == 0


def test_shared_asan_runs_behind_a_shell_that_sets_its_options(tmp_path, profile):
    program = compile_with("gcc", "checked.c", tmp_path / "app", "-fsanitize=address")
    script = 'ASAN_OPTIONS=exitcode=7 "$0" overflows; exit $?'
    assert run_profiled(["sh", "-c", script, program], profile).returncode == 7
    assert calls_in(profile, CHECKED_CALLS) == CHECKED_CALLS


def test_shared_asan_keeps_the_options_that_are_built_in(tmp_path, profile):
    program = compile_with("gcc", "checked.c", tmp_path / "app", "-fsanitize=address", "-DOWN_ASAN_OPTIONS")
    assert run_profiled([program, "overflows"], profile).returncode == 42
    assert calls_in(profile, CHECKED_CALLS) == CHECKED_CALLS


@pytest.mark.parametrize(
    ("compiler", "link", "options", "fault", "status"),
    [
        ("gcc", True, "--leak-check=full", "none", 0),
        ("gcc", True, "--leak-check=no", "crashes", -signal.SIGSEGV),
        (CLANG, False, "--leak-check=full", "overflows", 9),
        (CLANG, False, "--leak-check=no", "aborts", -signal.SIGABRT),
        (CLANG, True, "--tool=callgrind", "none", 0),
        ("gcc", False, "--tool=callgrind", "none", 0),
    ],
)
def test_valgrind_finds_only_the_programs_faults_and_counts_are_exact(
    tmp_path, profile, compiler, link, options, fault, status
):
    require("valgrind")
    program = compile_with(compiler, "checked.c", tmp_path / "app", link=link)
    command = ["valgrind", "-q", "--error-exitcode=9", options, program, fault]
    env = {"FLIP_OUTPUT": profile, "FLIP_OVERHEAD_TARGET": "off"}
    result = run(command if link else under_flip(command, profile), env=env, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (status, "1 signals, child 0\n"), result.stderr
    assert not re.search("libflip|flip::", result.stderr), result.stderr
    (message,) = flip_messages(result)
    assert "Valgrind" in message
    assert calls_in(profile, CHECKED_CALLS) == CHECKED_CALLS
    assert "Valgrind" in str(Report(profile).json["warnings"])


def test_helgrind_has_the_program_to_itself(tmp_path, profile):
    require("valgrind")
    program = compile_with("gcc", "checked.c", tmp_path / "app")
    result = run_profiled(["valgrind", "-q", "--error-exitcode=9", "--tool=helgrind", program], profile)
    assert (result.returncode, result.stdout) == (0, "1 signals, child 0\n"), result.stderr
    (message,) = result.stderr.splitlines()
    assert "Helgrind" in message


@pytest.fixture
def library(build):
    return build("counted_library.c", flags=["-O2", NO_TAIL_CALLS, "-shared", "-fPIC"], name="libcounted.so")


@pytest.mark.parametrize("compiler", ["gcc", CLANG])
@pytest.mark.parametrize("is_linked", [False, True], ids=["plug-in", "start-up library"])
def test_gprof_and_flip_both_get_their_profile(tmp_path, profile, library, compiler, is_linked):
    # A library that calls __gmon_start__ makes the executable export its own.
    libraries = ["-Wl,--no-as-needed", "-lm", *([library] if is_linked else [])]
    program = compile_with(compiler, "opener.c", tmp_path / "app", "-pg", *libraries)
    result = run_profiled([program, "plain", library], profile)
    assert (result.returncode, result.stdout, result.stderr) == (0, "done\n", "")
    expected = {"main": 1, "library_init": 1, "leaf": 400010}
    assert calls_in(profile, expected) == expected
    assert (tmp_path / "gmon.out").read_bytes().startswith(b"gmon")


@pytest.mark.parametrize("compiler", ["gcc", CLANG])
def test_gprof_counts_the_same_calls(tmp_path, profile, compiler):
    require("gprof")
    program = compile_with(compiler, "simple.c", tmp_path / "app", "-pg")
    assert run_profiled([program], profile).returncode == 0
    flat = succeed(["gprof", "--brief", "--flat-profile", program], cwd=tmp_path)
    assert re.search(r" 200000 .* leaf$", flat, re.MULTILINE), flat
    assert Report(profile)["leaf"]["calls"] == 200000


@pytest.fixture(scope="module")
def go_program(build, tmp_path_factory):
    require("go")
    directory = tmp_path_factory.mktemp("go")
    library = build(
        "counted_library.c", flags=["-O2", NO_TAIL_CALLS, "-shared", "-fPIC"], name="libcounted.so"
    )
    env = {
        "CGO_LDFLAGS": str(library),
        "CGO_ENABLED": 1,
        "GOCACHE": directory / "cache",
        "GO111MODULE": "off",
    }
    succeed(["go", "build", "-ldflags=-s", "-o", directory / "app", PROGRAMS / "go_host.go"], env=env)
    return directory / "app"


@pytest.mark.parametrize(
    ("mode", "ending", "status"),
    [("3%", "return", 0), ("0", "exit", 3), ("off", "panic", 2), ("stress", "sigterm", -signal.SIGTERM)],
)
def test_go_program_is_preempted_and_leaves_exact_counts(go_program, profile, ending, status, mode):
    result = run_profiled([go_program, ending], profile, env={**MODES[mode], **ONLY_LAST_SNAPSHOT})
    assert (result.returncode, result.stdout, flip_messages(result)) == (status, "true\n", []), result.stderr
    assert Report(profile).calls() == {"library_init": 1, "work": 9, "leaf": 800010}


@pytest.fixture
def tracer(build):
    return build("early_preload.c", flags=["-shared", "-fPIC"], name="libtracer.so", sleds=False)


def test_preloaded_library_sees_none_of_flips_calls(build, profile, tracer):
    command = [build("simple.c")]
    result = run_profiled(command, profile, env={"LD_PRELOAD": tracer})
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == succeed(command, env={"LD_PRELOAD": tracer})
    assert Report(profile)["leaf"]["calls"] == 200000


@pytest.mark.parametrize("way", ["env", "exec", "fork", "spawn", "sh"])
def test_replaced_ld_preload_keeps_flip_and_reads_as_it_was_set(build, profile, tracer, way):
    setting = f"LD_PRELOAD={tracer}"
    prefix = {"env": ["env", setting], "sh": ["sh", "-c", f'{setting} "$@"; true', "sh"]}.get(
        way, [build("starter.c", sleds=False), way, setting]
    )
    # The second `env` has to pass FLIP on again.
    result = run_profiled([*prefix, "env", build("simple.c")], profile)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == succeed([*prefix, build("simple.c")])
    assert Report(profile)["leaf"]["calls"] == 200000
    shown = run(
        [FLIP, "run", "--allow-no-sleds", "--", *prefix, "printenv", "LD_PRELOAD"], cwd=profile.parent
    )
    assert shown.stdout.splitlines()[0] == str(tracer)
