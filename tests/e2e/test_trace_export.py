"""Traces as OTF2, read by otf2-print, and as Perfetto's JSON, read by speedscope and by a reader here."""

from __future__ import annotations

import json
import os
import re
import shutil
from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import pytest
import viewers
from checks import skip_unless_supported
from harness import FLIP, PROGRAMS, Report, flip, run, run_profiled, succeed
from test_mpi import installed, peers, summary

TIME_ALL = {"FLIP_TRACE": 1, "FLIP_OVERHEAD_TARGET": "off"}
TEAM = "(OpenMP parallel region)"


@pytest.fixture(scope="module")
def job(build, tmp_path_factory):
    """FLIP_TEST_TRACE names another profile to check, from `--trace --target off`."""
    if given := os.environ.get("FLIP_TEST_TRACE"):
        return Path(given)
    profile = tmp_path_factory.mktemp("traced") / "job.flip"
    mpi = installed("openmpi", build)
    assert mpi.profile(3, [mpi.build("waits.c")], profile, TIME_ALL).returncode == 0
    return profile


def timed_calls(profile):
    calls = Counter()
    for function in Report(profile).functions:
        calls[function["name"]] += function["timed_calls"]
    assert calls.total() > 0
    return +calls


def without_teams(names):
    return Counter(name for name in Counter(names).elements() if name != TEAM)


def export_otf2(profile, directory):
    new_in_version_3 = "OTF2_GlobalDefWriter_WriteInterComm"
    skip_unless_supported("-l:libotf2.a", "-lm", f"-Wl,--require-defined={new_in_version_3}")
    result = flip("export", profile, "--format", "otf2", "-o", directory)
    assert result.returncode == 0, result.stderr
    return result.stderr


def otf2_print(directory, *options):
    command = [viewers.program("otf2-print"), "--warnings-as-errors", *options, directory / "traces.otf2"]
    return viewers.quietly(command, directory)


def otf2_events(directory):
    """The record's name, location, time and attributes."""
    found = re.findall(r"(?m)^([A-Z_]+) +(\d+) +(\d+) *(.*)$", otf2_print(directory))
    return [(name, int(location), int(ns), rest) for name, location, ns, rest in found]


def otf2_calls(events):
    stacks, calls = defaultdict(list), Counter()
    for name, location, _, rest in events:
        if name == "ENTER":
            stacks[location].append(rest)
        elif name == "LEAVE":
            assert stacks[location].pop() == rest
            calls[re.fullmatch(r'Region: "(.*)" <\d+>', rest)[1]] += 1
    assert not any(stacks.values())
    return calls


def test_otf2_has_the_profiles_calls_and_messages(job, tmp_path):
    assert export_otf2(job, tmp_path / "out") == ""
    events = otf2_events(tmp_path / "out")
    assert without_teams(otf2_calls(events)) == timed_calls(job)

    definitions = otf2_print(tmp_path / "out", "-G")
    ranks = {
        int(at): int(rank)
        for at, rank in re.findall(r'(?m)^LOCATION +(\d+) .*Group: "rank (\d+)"', definitions)
    }
    sent, received, collective_bytes = defaultdict(list), defaultdict(list), Counter()
    for name, location, ns, rest in events:
        if name in ("MPI_SEND", "MPI_ISEND", "MPI_RECV", "MPI_IRECV"):
            # otf2-print itself turns the rank in the communicator into a location.
            other, communicator, tag, size = map(
                int, re.search(r"<(\d+)>\).*<(\d+)>, Tag: (\d+), Length: (\d+)", rest).groups()
            )
            if "SEND" in name:
                sent[ranks[location], ranks[other], communicator, tag].append((ns, size))
            else:
                received[ranks[other], ranks[location], communicator, tag].append((ns, size))
        elif found := re.search(r"Operation: (\w+),.*Sent: (\d+), Received: (\d+)", rest):
            collective_bytes[found[1]] += int(found[2]) + int(found[3])

    assert sent.keys() == received.keys()
    totals = defaultdict(lambda: (0, 0))
    for channel, messages in sent.items():
        assert sorted(size for _, size in messages) == sorted(size for _, size in received[channel])
        assert all(send[0] <= receipt[0] for send, receipt in zip(messages, received[channel], strict=True))
        count, size = totals[channel[:2]]
        totals[channel[:2]] = (count + len(messages), size + sum(size for _, size in messages))
    report = summary(job)
    assert totals == peers(report)
    expected = Counter()
    for function in report["mpi"]["functions"]:
        operation = function["name"].upper().removeprefix("MPI_").removeprefix("I")
        if re.match("BCAST|GATHER|SCATTER|ALL(?!OC)|REDUCE(?!_LOCAL)|(EX)?SCAN", operation):
            expected[operation] += function["bytes_sent"] + function["bytes_received"]
    assert +collective_bytes == +expected != {}


@dataclass
class Slice:
    name: str
    pid: int
    begin: float
    end: float
    arguments: dict


def read_perfetto(file):
    """The slices, and for each flow the innermost slices at its two ends."""
    events = json.loads(file.read_text())["traceEvents"]
    stacks, slices, innermost = defaultdict(list), [], defaultdict(list)
    for event in events:
        stack = stacks[event["tid"]]
        if event["ph"] == "B":
            stack.append(Slice(event["name"], event["pid"], event["ts"], event["ts"], {}))
        elif event["ph"] == "E":
            slices.append(stack.pop())
            assert slices[-1].name == event["name"] and slices[-1].begin <= event["ts"]
            slices[-1].end, slices[-1].arguments = event["ts"], event.get("args", {})
        else:
            continue
        innermost[event["tid"]].append((event["ts"], stack[-1] if stack else None))
    assert not any(stacks.values())

    ends = {"s": {}, "f": {}}
    for event in events:
        if event["ph"] in ends:
            assert event["id"] not in ends[event["ph"]]
            changes = innermost[event["tid"]]
            ends[event["ph"]][event["id"]] = changes[
                bisect_right(changes, event["ts"], key=lambda c: c[0]) - 1
            ][1]
    assert ends["s"].keys() == ends["f"].keys()
    names = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    return slices, [(ends["s"][flow], ends["f"][flow]) for flow in ends["s"]], names


def export_perfetto(profile, folder):
    succeed([FLIP, "export", profile, "--format", "perfetto", "-o", folder / "trace.json"])
    return folder / "trace.json"


def test_perfetto_has_the_profiles_calls_and_a_flow_for_each_message(job, tmp_path):
    slices, flows, names = read_perfetto(export_perfetto(job, tmp_path))
    assert without_teams(s.name for s in slices) == timed_calls(job)
    ranks = {pid: int(name.split()[1]) for pid, name in names.items() if name.startswith("rank ")}
    assert Counter((ranks[start.pid], ranks[end.pid]) for start, end in flows) == {
        pair: messages for pair, (messages, _) in peers(summary(job)).items()
    }
    assert all(re.search("[Ss]end|Start", start.name) and start.begin < end.end for start, end in flows)
    assert all(re.search("[Rr]ecv|Wait|Test", end.name) for _, end in flows)


def test_speedscope_imports_the_json(job, tmp_path):
    (saved,) = viewers.speedscope(export_perfetto(job, tmp_path))
    frames = saved["shared"]["frames"]
    opened = (frames[e["frame"]]["name"] for p in saved["profiles"] for e in p["events"] if e["type"] == "O")
    assert without_teams(opened) == timed_calls(job)


def test_flows_follow_the_order_of_posting_in_a_long_trace(build, profile, tmp_path):
    mpich = installed("mpich", build)
    rounds = 33_000  # Just more receives than the export holds back.
    assert (
        mpich.profile(1, [mpich.build("waits.c"), "many"], profile, {**TIME_ALL, "ROUNDS": rounds}).returncode
        == 0
    )
    _, flows, _ = read_perfetto(export_perfetto(profile, tmp_path))
    assert Counter((start.name, end.name, end.arguments["bytes_received"]) for start, end in flows) == {
        ("MPI_Sendrecv", "MPI_Sendrecv", 4): 1,
        ("MPI_Send", "MPI_Wait", 4): rounds,
        ("MPI_Sendrecv", "MPI_Sendrecv", 8): rounds,
    }
    # It also fills several of OTF2's chunks.
    export_otf2(profile, tmp_path / "out")
    otf2_print(tmp_path / "out", "--silent")


def test_a_rank_without_a_trace_is_told_and_the_archive_stays_valid(job, profile, tmp_path):
    shutil.copytree(job, profile)
    min(profile.glob("*.trace")).unlink()
    assert re.fullmatch(
        r"flip: warning: There is no trace of rank \d+\.\n", export_otf2(profile, tmp_path / "out")
    )
    assert "MPI_SEND" in otf2_print(tmp_path / "out")


def test_a_threads_part_in_a_team_is_not_a_call_of_its_opener(profile, tmp_path):
    succeed([FLIP, "cc", "gcc", "-O1", "-fopenmp", PROGRAMS / "openmp.c", "-o", tmp_path / "openmp"])
    env = {**TIME_ALL, "OMP_WAIT_POLICY": "passive"}
    assert run_profiled([tmp_path / "openmp", "two_paths"], profile, env=env).returncode == 0
    calls = Counter(s.name for s in read_perfetto(export_perfetto(profile, tmp_path))[0])
    expected = timed_calls(profile)
    assert calls[TEAM] > 0 and calls["solve"] == expected["solve"] > 0
    export_otf2(profile, tmp_path / "out")
    assert otf2_calls(otf2_events(tmp_path / "out")) == calls


NAMES = ["</script>", "operator<<", "=1+1", 'a "b" \\c', "größe→"]


@pytest.fixture(scope="module")
def forks(build, tmp_path_factory):
    profile = tmp_path_factory.mktemp("forks") / "forks.flip"
    program = build("named_children.c")
    assert run_profiled([program, *(NAMES * 6)], profile, env=TIME_ALL).returncode == 0
    return profile


def limited(limit, *arguments):
    return run(["bash", "-c", f'trap "" XFSZ; ulimit {limit}; exec "$@"', "-", FLIP, "export", *arguments])


def test_names_stay_text_and_processes_outnumber_descriptors(forks, tmp_path):
    expected = timed_calls(forks)
    assert [expected[name] for name in NAMES] == [6] * len(NAMES)
    assert limited("-n 12", forks, "--format", "perfetto", "-o", tmp_path / "out.json").returncode == 0
    assert Counter(s.name for s in read_perfetto(tmp_path / "out.json")[0]) == expected
    export_otf2(forks, tmp_path / "unlimited")
    assert limited("-n 12", forks, "--format", "otf2", "-o", tmp_path / "out").returncode == 0
    assert otf2_calls(otf2_events(tmp_path / "out")) == expected


def test_otf2_overwrites_nothing_and_leaves_nothing_when_it_fails(job, tmp_path):
    export_otf2(job, tmp_path / "out")
    result = flip("export", job, "--format", "otf2", "-o", tmp_path / "out")
    assert result.returncode == 2 and "needs a new or empty directory" in result.stderr
    result = limited("-f 1", job, "--format", "otf2", "-o", tmp_path / "full")
    assert result.returncode == 2 and result.stderr.startswith(f"flip: cannot write {tmp_path / 'full'}: ")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
