"""--patch-binary: programs and libraries that were built without sleds."""

import json
import mmap
import platform
import re
import shutil

import pytest
from checks import build_plugin, flip_messages, symbol_addresses
from harness import (
    FLIP,
    LIBFLIP,
    PROGRAMS,
    REPOSITORY,
    Report,
    facts,
    finish,
    flip,
    run,
    start,
    succeed,
    wait_until,
)

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="patches x86-64 instructions")

ROUNDS = 1000
# What the program calls by name, with the calls that each gets in all.
PATCHED = {
    "adds_to_global": ROUNDS,
    "branches_early": ROUNDS,
    "calls_early": ROUNDS,
    "calls_back_early": ROUNDS,
    "short_but_padded": ROUNDS,
    "only_jumps": ROUNDS,
    "jumped_to": 2 * ROUNDS + ROUNDS // 2,
    "leaves_conditionally": ROUNDS,
    "leaves_through_red_zone": ROUNDS,
    "switches": ROUNDS,
    "passes_flags": ROUNDS,
    "passes_red_zone": ROUNDS,
    "relies_on_flags": ROUNDS,
    "relies_on_flags_early": ROUNDS,
    "has_cramped_exit": ROUNDS,
    "has_wide_table": ROUNDS,
    "enters_sideways": ROUNDS,
}
CALLED_BY_THOSE = {
    "return_address": ROUNDS,
    "takes_flags": ROUNDS,
    "takes_red_zone": ROUNDS,
    "keeps_flags": 2 * ROUNDS,
    "callback": 3 * ROUNDS,
}
LEADS_INSIDE = "a branch, jump table, landing pad or return leads into its first bytes"
LEFT_ALONE = {
    "too_short": "too short for a jump",
    "loops_inside": LEADS_INSIDE,
    "loops_to_entry": "it jumps back to its entry, which would count as a call",
    "has_case_after_entry": LEADS_INSIDE,
    "has_label_in_data": LEADS_INSIDE,
    "has_landing_pad_inside": LEADS_INSIDE,
    "is_entered_sideways": LEADS_INSIDE,
    "returns_inside": LEADS_INSIDE,
    "starts_with_jrcxz": "it starts with an instruction that cannot move",
    "has_byte_table": "addresses inside it are used as values",
    "has_data_inside": "it has bytes that do not decode",
}
OWN_CONVENTION = "it takes or returns values in the flags or below the stack pointer"
NOT_TIMED = {
    "passes_flags": OWN_CONVENTION,
    "passes_red_zone": OWN_CONVENTION,
    "takes_flags": OWN_CONVENTION,
    "takes_red_zone": OWN_CONVENTION,
    "keeps_flags": OWN_CONVENTION,
    "has_cramped_exit": "an exit has no room for a jump",
    "has_wide_table": "an exit has no room for a jump",
}


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """GCC builds it, for its cold parts and -fnon-call-exceptions. The keys are the ways to link it."""
    folder = tmp_path_factory.mktemp("awkward")
    sources = [PROGRAMS / "awkward.cc", PROGRAMS / "awkward_entries.S"]
    succeed(["g++", "-O2", "-fPIE", "-fnon-call-exceptions", "-fno-ipa-icf", "-c", *sources], cwd=folder)
    ways = {"pie": ["-pie"], "fixed": ["-no-pie"], "packed": ["-pie", "-Wl,-z,pack-relative-relocs"]}
    for way, flags in ways.items():
        succeed(["g++", *flags, "-rdynamic", "-pthread", *folder.glob("*.o"), "-o", way], cwd=folder)
    return {way: folder / way for way in ways}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "caches"))
    return tmp_path / "caches/flip"


def picking(folder, *names):
    path = folder / "pick.filter"
    path.write_text(
        f"SCOREP_REGION_NAMES_BEGIN\nEXCLUDE *\nINCLUDE {' '.join(names)}\nSCOREP_REGION_NAMES_END\n"
    )
    return path


def run_patched(command, profile, *options, env=None):
    """Checks that the program does what it does without FLIP."""
    plain = run(command, env=env, cwd=profile.parent)
    assert plain.returncode == 0, plain.stderr
    launch = [FLIP, "run", "--patch-binary", *options, "-o", profile, "--", *command]
    result = run(launch, env=env, cwd=profile.parent)
    assert (result.returncode, result.stdout) == (0, plain.stdout), result.stderr
    return result


def listed(output, state):
    return dict(re.findall(rf"(?m)^    {state}  (\S+): (.*)$", output))


def only(names, mapping):
    return {name: value for name, value in mapping.items() if name in names}


def plain_plugin(build, name, *more_flags):
    flags = ["-O2", "-shared", "-fPIC", f"-DPLUGIN={name}", f"-Wl,-soname,lib{name}.so", *more_flags]
    return build("plugin.c", flags=flags, name=f"lib{name}.so", sleds=False)


@pytest.mark.parametrize("way", ["pie", "fixed", "packed"])
def test_awkward_entries_are_counted_exactly_or_left_alone(awkward, profile, way):
    result = run_patched([awkward[way], "call_each", *PATCHED, *LEFT_ALONE], profile)
    assert flip_messages(result) == []
    expected = PATCHED | CALLED_BY_THOSE | {"main": 1}
    assert only([*expected, *LEFT_ALONE], Report(profile).calls()) == expected

    output = succeed([FLIP, "check", "--patch-binary", awkward[way]])
    assert only([*expected, *LEFT_ALONE], listed(output, "left alone")) == LEFT_ALONE


@pytest.mark.parametrize("settings", [{"FLIP_OVERHEAD_TARGET": "off"}, {"FLIP_STRESS": "1"}])
def test_picked_functions_are_timed_where_that_is_safe(awkward, profile, settings):
    expected = PATCHED | CALLED_BY_THOSE
    picks = picking(profile.parent, *expected)
    result = run_patched(
        [awkward["pie"], "call_each", *PATCHED, *LEFT_ALONE], profile, "--filter", picks, env=settings
    )
    report = Report(profile)
    assert report.calls() == expected

    untimed = listed(
        succeed([FLIP, "check", "--patch-binary", "--filter", picks, awkward["pie"]]), "not timed"
    )
    assert untimed == NOT_TIMED
    assert f"{len(untimed)} of the functions that the filter picks can only be counted" in result.stderr
    assert {report[name]["tier"] for name in untimed} == {"counted"}
    if "FLIP_STRESS" not in settings:
        assert {report[name]["tier"] for name in expected.keys() - untimed} == {"timed"}
        # A missed exit would put a later call below an earlier one.
        edges = {path[-2:] for path, node in report.nodes() if node["calls"] and set(path[:-1]) & {*expected}}
        calls = {("calls_early", "return_address"), ("calls_back_early", "callback")}
        jumps = {("only_jumps", "jumped_to"), ("leaves_conditionally", "jumped_to")}
        assert edges == calls | jumps | {("leaves_through_red_zone", "callback")}


def test_exceptions_pass_through_timed_functions(awkward, profile):
    chain = ("catch_all", "pass_through", "calls_back_early", "fail_sometimes")
    picks = picking(profile.parent, *chain, "callback")
    result = run_patched([awkward["pie"], "exceptions"], profile, "--filter", picks, "--target", "off")
    assert flip_messages(result) == []
    timed = {
        tuple(name for name in path if name in {*chain, "callback"}): node["calls"]
        for path, node in Report(profile).nodes()
        if node["calls"]
    }
    assert timed == {chain[:depth]: 300 for depth in range(1, 5)} | {(*chain, "callback"): 200}


@pytest.mark.parametrize("with_exits", [False, True])
def test_a_handler_unwinds_from_every_moved_instruction(awkward, profile, with_exits):
    options = ["--filter", picking(profile.parent, *PATCHED, *CALLED_BY_THOSE), "--target", "0"]
    result = run_patched(
        [awkward["pie"], "interrupt_everywhere", *PATCHED], profile, *(options if with_exits else [])
    )
    assert result.stdout == "0 broken backtraces, 0 lost destructors\n"
    assert facts(result)["steps_outside_modules"][0] > 100


def test_a_fault_in_a_moved_instruction_can_be_caught_in_its_function(awkward, profile):
    result = run_patched([awkward["pie"], "throw_from_handler"], profile)
    assert result.stdout == "7070 10\n"
    assert only(["load", "load_or_default"], Report(profile).calls()) == {"load": 10, "load_or_default": 10}


def test_samples_in_a_stub_belong_to_its_function(awkward, profile):
    run_patched([awkward["pie"], "keep_busy"], profile)
    report = Report(profile)
    assert report["keeps_flags"]["time"] == "sampled"
    assert report["keeps_flags"]["self_s"] > 0.2 * report["keep_busy"]["total_s"]
    assert {path[-2] for path, _ in report.nodes() if path[-1] == "keeps_flags"} == {"keep_busy"}
    assert [f["name"] for f in report.functions if "unknown" in f["name"]] == []


def test_unwind_entries_give_a_stripped_program_the_same_functions(awkward, profile):
    addresses = symbol_addresses(awkward["pie"])
    cold = {address for name, address in addresses.items() if name.endswith(".cold")}
    assert len(cold) >= 3
    stripped = profile.parent / "stripped"
    succeed(["objcopy", "--strip-all", awkward["pie"], stripped])
    listing = succeed([FLIP, "check", "--patch-binary", "--list", stripped])
    nameless = {int(address, 16) for address in re.findall(r"stripped\+(0x\w+)", listing)}
    assert nameless and nameless <= set(addresses.values()) - cold  # So no PLT entry either.

    run_patched([stripped, "exceptions"], profile)
    assert Report(profile)["fail_sometimes"]["calls"] == 300


def test_a_library_without_sleds_mixes_with_a_program_that_has_them(build, profile):
    libraries = [plain_plugin(build, "one"), build_plugin(build, "two")]
    paths = [f"-Wl,-rpath,{library.parent}" for library in libraries]
    program = build("library_user.c", flags=["-O2", *libraries, *paths])
    run_patched([program], profile, "--target", "off")
    report = Report(profile)
    assert [report[name]["tier"] for name in ("main", "one_leaf", "two_leaf")] == [
        "timed",
        "counted",
        "timed",
    ]
    expected = {"one_init": 1, "one_leaf": 200_000, "one_fini": 1, "two_leaf": 300_000}
    assert only(expected, report.calls()) == expected


@pytest.mark.parametrize(
    ("case", "leaves"), [("in_turn", [200_000, 400_000]), ("from_many_threads", [160_000, 320_000])]
)
def test_plugins_with_and_without_sleds_come_and_go(build, profile, case, leaves):
    host = build("plugin_host.c", flags=["-O2", "-rdynamic"], sleds=False)
    run_patched([host, case, plain_plugin(build, "one"), build_plugin(build, "two")], profile)
    assert [Report(profile)[name]["calls"] for name in ("one_leaf", "two_leaf")] == leaves


def test_a_plugin_that_may_be_running_is_left_alone(build, profile, tmp_path):
    host = build("plugin_host.c", flags=["-O2", "-rdynamic"], sleds=False)
    source = tmp_path / "own_init.c"
    source.write_text("void own_init(void) {}\n")
    unannounced = plain_plugin(build, "one", source, "-Wl,-init,own_init")
    result = run_patched([host, "both_open", unannounced, plain_plugin(build, "two")], profile)
    assert "libone.so is not patched, since it was linked with -init" in result.stderr
    assert only(["one_leaf", "two_leaf"], Report(profile).calls()) == {"two_leaf": 1000}


def test_a_child_that_cannot_be_planned_still_runs(awkward, profile):
    script = '(ulimit -f 1; "$0" exceptions; echo $? >&3) 3>&1 2>&1 | grep -v ^flip:'
    run_patched(["sh", "-c", script, awkward["pie"]], profile)


def test_a_run_that_patches_nothing_says_so(awkward, profile):
    result = run_patched([awkward["pie"], "exceptions"], profile, "--patch-modules=-*,absent")
    assert "--patch-modules chooses nothing that" in result.stderr

    source, program = profile.parent / "writable.c", profile.parent / "writable"
    source.write_text('asm(".pushsection .own, \\"awx\\"; ret; .popsection"); int main(void) { return 0; }\n')
    succeed(["gcc", source, "-o", program])
    assert "is not patched, since its code is writable" in run_patched([program], profile).stderr


def test_patterns_choose_the_modules(build, profile):
    host = build("plugin_host.c", flags=["-O2", "-rdynamic"], sleds=False)
    command = [host, "in_turn", plain_plugin(build, "one"), plain_plugin(build, "two")]
    run_patched(command, profile, "--patch-modules", " * , -libone*,")
    modules = {function["module"] for function in Report(profile).functions if function["calls"]}
    assert modules == {"plugin_host", "libtwo.so"}


def test_a_tool_hears_of_picked_functions_and_is_not_patched_itself(build, profile):
    flags = ["-O2", "-shared", "-fPIC", f"-I{REPOSITORY}/include"]
    tool = build("tallying_tool.c", flags=flags, name="libtally.so", sleds=False)
    host = build("plugin_host.c", flags=["-O2", "-rdynamic"], sleds=False)
    command = [host, "in_turn", plain_plugin(build, "one"), plain_plugin(build, "two")]
    picks = picking(profile.parent, "one_run", "two_run", "tally_*")
    told = facts(run_patched(command, profile, "--tool", tool, "--filter", picks, "--target", "off"))
    assert (told["enters"], told["returns"]) == ([20], [20])
    assert Report(profile).calls() == {"one_run": 10, "two_run": 10}

    assert "pick those to be timed with --filter" in run_patched(command, profile, "--tool", tool).stderr


def test_a_paused_program_is_counted_once_it_is_switched_on(build, profile):
    program = build("endless.c", sleds=False)
    options = ["--patch-binary", "--paused", "--snapshot-interval", "20ms"]
    process = start([FLIP, "run", *options, "-o", profile, "--", program], cwd=profile.parent)
    try:
        wait_until(lambda: list(profile.glob("*.process")), process)
        assert Report(profile).calls() == {}
        succeed([FLIP, "ctl", process.pid, "on"])
        wait_until(lambda: "leaf" in Report(profile).calls(), process)
    finally:
        process.kill()
        finish(process)


def test_check_says_why_a_module_is_not_patched(awkward):
    output = succeed([FLIP, "check", "--patch-modules", "libgcc_s*,libc.so.6,-libm.*,absent", awkward["pie"]])
    assert re.search(r"libgcc_s\.so\.1: \d+ of \d+ functions", output)
    assert "libc.so.6: FLIP itself runs on it\n" in output
    assert "libstdc++.so.6: a runtime library\n" in output
    assert "libm.so.6: excluded by --patch-modules\n" in output
    assert "Pattern 'absent' matches no module" in output

    nothing = flip("check", "--patch-modules=-*", awkward["pie"])
    assert (nothing.returncode, "choose modules with --patch-modules" in nothing.stderr) == (2, True)


def test_the_unwinder_itself_can_be_patched(awkward, profile):
    run_patched([awkward["pie"], "exceptions"], profile, "--patch-modules", "*")
    assert Report(profile)["__cxa_throw"]["calls"] == 100


def test_a_launcher_is_left_alone(awkward, tmp_path):
    succeed([FLIP, "run", "--patch-binary", "--", "env", awkward["pie"], "exceptions"], cwd=tmp_path)
    report = Report(tmp_path / "pie.flip")
    assert (report.json["processes"], report["catch_all"]["calls"]) == (1, 300)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"FLIP_PATCH_BINARY": "maybe"}, "FLIP_PATCH_BINARY: 'maybe' is not one of"),
        ({"FLIP_PATCH_MODULES": "libz*,-"}, "has a minus without a name"),
        ({"FLIP_ENGINE": "compiler-rt"}, "it needs the native engine"),
    ],
)
def test_a_bad_setting_stops_the_program_before_main(awkward, tmp_path, settings, message):
    env = {"LD_PRELOAD": LIBFLIP, "FLIP_PATCH_BINARY": "1", **settings}
    result = run([awkward["pie"], "exceptions"], env=env, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_damaged_unwind_table_keeps_its_module_from_being_patched(build, tmp_path):
    garbage, damaged = tmp_path / "garbage", tmp_path / "libdamaged.so"
    garbage.write_bytes(b"\xff" * 8)
    succeed(["objcopy", f"--update-section=.eh_frame={garbage}", plain_plugin(build, "one"), damaged])
    assert (
        "libdamaged.so: its unwind tables cannot be read\n" in flip("check", "--patch-binary", damaged).stdout
    )


def test_a_plan_is_kept_only_while_it_is_whole_and_its_module_unchanged(cache, tmp_path):
    library = tmp_path / "liblarge.so"

    def become(name):
        shutil.copyfile(succeed(["g++", f"-print-file-name={name}"]).strip(), library)
        return plan(FLIP_PATCH_CACHE="off")

    def plan(**env):
        return re.search(
            r"(?s)Patched.*Without", succeed([FLIP, "check", "--patch-binary", library], env=env)
        )[0]

    first = become("libm.so.6")
    assert not cache.exists()
    assert plan() == first
    (kept,) = cache.iterdir()
    whole, inode = kept.read_bytes(), kept.stat().st_ino
    assert (plan(), kept.stat().st_ino) == (first, inode)

    kept.write_bytes(whole[:-100] + bytes(byte ^ 1 for byte in whole[-100:]))
    assert (plan(), kept.read_bytes()[-100:]) == (first, whole[-100:])
    kept.chmod(0o666)
    assert (plan(), kept.stat().st_mode & 0o777) == (first, 0o600)

    second = become("libstdc++.so.6")
    assert plan() == second != first
    assert list(cache.iterdir()) == [kept]
    assert plan(FLIP_PATCH_CACHE=kept / "no directory") == second


def test_a_plan_is_made_again_for_other_code_with_the_same_time_stamps(build, cache, tmp_path):
    library = tmp_path / "libpadded.so"
    library.write_bytes(plain_plugin(build, "one", "-Wl,--build-id=none").read_bytes() + bytes(1 << 20))
    entry = symbol_addresses(library)["one_run"]
    header = re.search(r"\.text +PROGBITS +(\w+) (\w+)", succeed(["readelf", "-SW", library]))
    offset = entry - int(header[1], 16) + int(header[2], 16)

    def left_alone():
        return listed(succeed([FLIP, "check", "--patch-binary", library]), "left alone")

    # Only the first write to a mapped page changes the file's times.
    with library.open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
        content[offset] = content[offset]
        assert "one_run" not in left_alone()
        assert list(cache.iterdir())
        content[offset] = 0x06  # No instruction.
        assert "one_run" in left_alone()


@pytest.mark.skipif(not shutil.which("sqlite3"), reason="sqlite3 is not installed")
def test_sqlite3_is_counted_and_its_profile_feeds_select(profile, cache):
    query = (
        "with recursive n(i) as (select 1 union all select i + 1 from n where i < 200000) "
        "select count(distinct printf('%x', i * i % 9973)) from n; "
        "with recursive n(i) as (select 1 union all select i + 1 from n where i < 777) select i from n;"
    )
    for _ in ("planned now", "from the cache"):
        shutil.rmtree(profile, ignore_errors=True)
        result = run_patched(["sqlite3", "-batch", "-init", "/dev/null", ":memory:", query], profile)
        assert flip_messages(result) == []
        assert Report(profile)["sqlite3_step"]["calls"] == 2 + 778  # One for each row, and one for each end.
        assert list(cache.iterdir())

    options = ["--target", "5%", "--cost-ns", "100", "--allow-gaps", "--format", "json"]
    selection = json.loads(
        succeed([FLIP, "select", profile, *options, "-o", profile.parent / "chosen.filter"])
    )
    assert "sqlite3_step" in selection["selected"]
    assert max(Report(profile).calls().items(), key=lambda item: item[1])[0] not in selection["selected"]
