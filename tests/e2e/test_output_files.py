"""No command writes over what it reads, and one that fails or is interrupted leaves things as they were."""

import json
import os
import shutil
import signal
import stat
import sys

import pytest
from harness import BUILD_DIR, CLANG, FLIP, REPOSITORY, flip, run, succeed

FIXTURE = REPOSITORY / "tests" / "format" / "fixtures" / "version1.flip"
FILTER = "SCOREP_REGION_NAMES_BEGIN\n  EXCLUDE *\nSCOREP_REGION_NAMES_END\n"
SELECT = ["select", "app.flip", "--target", "5%", "--cost-ns", "100"]
COMMANDS = [
    *(["report", "app.flip", "--format", name] for name in ("text", "json", "csv", "html")),
    *(["export", "app.flip", "--format", name] for name in ("cube", "pprof", "folded", "extrap", "perfetto")),
    ["diff", FIXTURE, "app.flip"],
    ["graph", "app.flip"],
    SELECT,
]


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A program with a library, a separate debug file, an input and a profile."""
    folder = tmp_path_factory.mktemp("project")
    (folder / "part.c").write_text("int part(int n) { return n + 1; }\n")
    (folder / "table.def").write_text("static int entry(void) { return -1; }\n")
    (folder / "app.c").write_text(
        '#include "table.def"\nint part(int);\nint main() { return part(entry()); }\n'
    )
    (folder / "mesh.dat").write_text("1 2 3\n")
    (folder / "keep.query").write_text('by_name("main", %%)\n')
    (folder / "old.filter").write_text(FILTER)
    for command in (
        [FLIP, "cc", CLANG, "-g", "-gdwarf-4", "-shared", "-fPIC", "part.c", "-o", "libpart.so"],
        [FLIP, "cc", CLANG, "-g", "app.c", "-L.", "-lpart", "-Wl,-rpath,$ORIGIN", "-o", "app"],
        ["objcopy", "--only-keep-debug", "--compress-debug-sections", "app", "app.debug"],
        ["objcopy", "--strip-debug", "app"],
        [FLIP, "run", "--trace", "--", "./app", "--mesh=mesh.dat"],
        [FLIP, "graph", "app", "-o", "graph.json"],
        [FLIP, "flags", "--profile", "app.flip", CLANG],
    ):
        succeed(command, cwd=folder)
    (folder / "link").symlink_to("app.c")
    (folder / "second-name").hardlink_to(folder / "mesh.dat")
    return folder


def check_refused(project, command, output):
    before = contents(project)
    result = flip(*command, "-o", output, cwd=project)
    assert result.returncode == 2 and f"will not write {output}: " in result.stderr, result.stderr
    assert contents(project) == before


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: f"{command[0]}-{command[-1]}")
def test_what_a_profile_names_is_not_overwritten(project, command):
    own_files = [path.relative_to(project) for path in (project / "app.flip").rglob("*") if path.is_file()]
    assert {".process", ".trace", ".txt"} <= {path.suffix for path in own_files}
    for output in ("app", "libpart.so", "app.debug", "app.c", "part.c", "table.def", "mesh.dat", *own_files):
        check_refused(project, command, output)
    for output in ("link", "second-name", project / "app.flip" / ".." / "part.c"):
        check_refused(project, command, output)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ([*SELECT, "--keep-query", "keep.query"], "keep.query"),
        ([*SELECT, "--graph", "graph.json"], "./graph.json"),
        (["graph", "graph.json"], "graph.json"),
        (["graph", "app"], "part.c"),
        (["select", "app", "--strategy", "statements"], "table.def"),
    ],
)
def test_what_a_command_reads_is_not_overwritten(project, command, output):
    check_refused(project, command, output)


@pytest.mark.parametrize("output", ["app", "app.c", "mesh.dat", "libpart.so"])
def test_refine_refuses_before_it_runs_anything(project, output):
    result = flip("refine", "-o", output, "--", "./app", "--mesh=mesh.dat", cwd=project)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith(f"flip: will not write {output}: ")


def test_an_input_of_a_program_that_ran_elsewhere_is_not_overwritten(project, tmp_path):
    (tmp_path / "case/data").mkdir(parents=True)
    (tmp_path / "case/work").mkdir()
    (tmp_path / "case/data/wing.dat").write_text("1 2 3\n")
    command = [FLIP, "run", "-o", tmp_path / "app.flip", "--", project / "app", "../data/wing.dat"]
    succeed(command, cwd=tmp_path / "case/work")
    check_refused(tmp_path, ["report", "app.flip"], "case/data/wing.dat")
    (tmp_path / "wing.dat").write_text("an older report\n")
    succeed([FLIP, "report", "app.flip", "-o", "wing.dat"], cwd=tmp_path)


def test_calibrate_keeps_a_compiler_that_is_a_script(tmp_path):
    wrapper = tmp_path / "tool-cc"
    wrapper.write_text('#!/bin/sh\nexec cc "$@"\n')
    wrapper.chmod(0o755)
    result = flip("calibrate", "-o", wrapper, "tool-cc", env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert result.returncode == 2 and "it is an input" in result.stderr


def test_python_protects_the_inputs_of_each_call_alone(project, tmp_path):
    pytest.importorskip("pandas")
    if not any((BUILD_DIR / "python" / "flip").glob("_native*.so")):
        pytest.skip("FLIP was built without pybind11")
    script = """if True:
        import flip, sys
        flip.select("app.flip", "5%", cost_ns=100, evaluate=sys.argv[1])
        flip.select("app.flip", "5%", cost_ns=100, output=sys.argv[1])
        flip.select("app.flip", "5%", cost_ns=100, output="app.c")
    """
    earlier = shutil.copy(project / "old.filter", tmp_path / "old.filter")
    result = run(
        [sys.executable, "-c", script, earlier], env={"PYTHONPATH": BUILD_DIR / "python"}, cwd=project
    )
    assert "Error: will not write app.c" in result.stderr
    assert earlier.read_text() != FILTER


def test_a_namesake_of_a_source_is_replaced(project, tmp_path):
    (tmp_path / "table.def").write_text("old")
    succeed([FLIP, "report", project / "app.flip", "-o", tmp_path / "table.def"])
    assert "Profile of" in (tmp_path / "table.def").read_text()


@pytest.fixture(params=[{}, {"NAMED_ONLY": 1}], ids=["nameless", "named"])
def drafts(request, build):
    """The variables for a file system with files without a name, and for one without."""
    library = build("interrupted_write.c", flags=["-shared", "-fPIC"], name="libwrite.so", sleds=False)
    return {"LD_PRELOAD": library, **request.param}


@pytest.fixture
def latest(tmp_path):
    """A link to a link to a private file in another folder."""
    (tmp_path / "store").mkdir()
    (tmp_path / "store" / "page").write_text("old")
    (tmp_path / "store" / "page").chmod(0o640)
    (tmp_path / "store" / "current").symlink_to("page")
    (tmp_path / "latest").symlink_to("store/current")
    return tmp_path / "latest"


def test_a_file_behind_links_keeps_them_and_its_mode(drafts, latest, tmp_path):
    names = set(contents(tmp_path))
    succeed([FLIP, "report", FIXTURE, "--format", "json", "-o", latest], env=drafts)
    assert json.loads((tmp_path / "store" / "page").read_text())["processes"] == 2
    assert latest.is_symlink() and stat.S_IMODE(latest.stat().st_mode) == 0o640
    assert set(contents(tmp_path)) == names


def test_a_link_to_nothing_yet_is_followed(latest, tmp_path):
    (tmp_path / "store" / "page").unlink()
    succeed([FLIP, "report", FIXTURE, "-o", latest])
    assert latest.is_symlink() and "Profile of" in latest.read_text()


def test_a_failed_write_keeps_the_file_behind_links(drafts, latest, tmp_path):
    before = contents(tmp_path)
    limited = ["env", "--ignore-signal=XFSZ", "prlimit", "--fsize=1000"]
    result = run([*limited, FLIP, "report", FIXTURE, "--format", "html", "-o", latest], env=drafts)
    assert (result.returncode, result.stderr) == (2, f"flip: cannot write {latest}: File too large\n")
    assert contents(tmp_path) == before


def interrupt(number, *arguments, env):
    result = run(["env", "--default-signal", FLIP, *arguments], env={**env, "SIGNAL": int(number)})
    assert result.returncode == -number, result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_nothing(drafts, latest, tmp_path, number):
    before = contents(tmp_path)
    interrupt(number, "export", FIXTURE, "--format", "folded", "-o", latest, env=drafts)
    for folder in (tmp_path, tmp_path / "new" / "tau"):
        interrupt(number, "export", FIXTURE, "--format", "tau", "-o", folder, env=drafts)
    interrupt(number, "calibrate", "-o", latest, CLANG, env={**drafts, "TMPDIR": tmp_path})
    assert contents(tmp_path) == before


@pytest.mark.parametrize("drafts", [{}], indirect=True)
def test_sigkill_leaves_nothing_of_a_file(drafts, latest, tmp_path):
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_WRONLY))
    except OSError as error:
        pytest.skip(f"this file system has no files without a name: {error}")
    before = contents(tmp_path)
    interrupt(signal.SIGKILL, "export", FIXTURE, "--format", "folded", "-o", latest, env=drafts)
    assert contents(tmp_path) == before


def test_a_signal_leaves_nothing_of_an_otf2_archive(project, tmp_path):
    limited = ["env", "--default-signal", "prlimit", "--fsize=100"]
    result = run([*limited, FLIP, "export", project / "app.flip", "--format", "otf2", "-o", tmp_path / "out"])
    assert result.returncode == -signal.SIGXFSZ, result.stderr
    assert contents(tmp_path) == {}


def test_tau_joins_other_files_in_a_folder(tmp_path):
    (tmp_path / "notes").write_text("mine")
    succeed([FLIP, "export", FIXTURE, "--format", "tau", "-o", "."], cwd=tmp_path)
    assert {path.name.split(".")[0] for path in tmp_path.iterdir()} == {"notes", "profile"}


def test_streams_are_written_in_place(tmp_path):
    report = succeed([FLIP, "report", FIXTURE, "--format", "csv"])
    script = """
        echo first >log
        "$@" /dev/stdout >>log
        { echo second; "$@" /dev/fd/1; echo third; } >both
        mkfifo pipe; cat pipe & "$@" pipe; wait
        "$@" >(cat) | cat
    """
    command = [FLIP, "report", FIXTURE, "--format", "csv", "-o"]
    assert succeed(["bash", "-ec", script, "-", *command], cwd=tmp_path) == 2 * report
    assert (tmp_path / "log").read_text() == f"first\n{report}"
    assert (tmp_path / "both").read_text() == f"second\n{report}third\n"
