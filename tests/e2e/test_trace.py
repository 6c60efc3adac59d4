"""What `flip run --trace` records."""

import ctypes
import os
import signal
import time
from collections import defaultdict
from pathlib import Path

import pytest
from checks import NO_TAIL_CALLS, skip_unless_supported
from harness import (
    FLIP,
    REPOSITORY,
    Report,
    facts,
    finish,
    flip,
    run,
    run_profiled,
    start,
    under_flip,
    wait_until,
)
from test_mpi import installed
from traces import TRACE_DUMP, Kind, read_traces

TIME_ALL = {"FLIP_TRACE": 1, "FLIP_OVERHEAD_TARGET": "off"}
BARRIER, BCAST, ALLREDUCE, REDUCE = 0, 1, 11, 12


@pytest.fixture
def program(build):
    return build("traced.c", flags=["-O1", NO_TAIL_CALLS, f"-I{REPOSITORY / 'include'}"])


@pytest.fixture(params=["openmpi", "mpich"])
def mpi(request, build):
    return installed(request.param, build)


def warnings(profile):
    return {warning["message"]: warning["occurrences"] for warning in Report(profile).json["warnings"]}


def occurrences(profile, words):
    return sum(count for message, count in warnings(profile).items() if words in message)


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_calls_and_regions_come_in_order_at_their_time_of_day(program, profile, clock):
    result = run_profiled([program, "story"], profile, env={**TIME_ALL, "FLIP_CLOCK": clock})
    assert result.returncode == 0
    [trace] = read_traces(profile)
    events = trace.events(Kind.ENTER, Kind.LEAVE)
    assert ",".join(event.path[-1] if event.kind == Kind.ENTER else "end" for event in events) == (
        "main,story,leaf,end,a region,nap,end,end,jumper,end,leaf,end,end,end"
    )
    [nap] = [event for event in trace.events(Kind.LEAVE) if event.path[-1] == "nap"]
    assert nap.path[-4:] == ("main", "story", "a region", "nap")
    [before_us], [after_us] = facts(result)["before_us"], facts(result)["after_us"]
    assert before_us - 1e6 < nap.call_begin_ns / 1000 < before_us + 100
    assert after_us - 100 < nap.time_ns / 1000 < after_us + 1e6
    assert warnings(profile) == {}


def test_without_the_flag_there_is_no_trace(program, profile):
    assert run_profiled([program, "story"], profile).returncode == 0
    assert sorted(path.suffix for path in profile.iterdir()) == ["", "", ".process"]


def test_each_thread_has_its_own_events(program, profile):
    assert run_profiled([program, "threads"], profile, env=TIME_ALL).returncode == 0
    [trace] = read_traces(profile)
    assert trace.calls() == Report(profile).calls()
    leaves_by_tid = defaultdict(int)
    for event in trace.events(Kind.THREAD, Kind.ENTER):
        if event.kind == Kind.THREAD:
            tid = event.tid
        leaves_by_tid[tid] += event.path[-1:] == ("leaf",)
    assert sorted(leaves_by_tid.values()) == [0, 10, 10, 10, 300, 300]


def test_a_team_and_a_region_that_outlives_its_call_are_no_further_calls(build, profile):
    skip_unless_supported("-fopenmp")
    flags = ["-O1", NO_TAIL_CALLS, f"-I{REPOSITORY / 'include'}", "-fopenmp"]
    assert run_profiled([build("traced.c", flags=flags), "unnested"], profile, env=TIME_ALL).returncode == 0
    [trace] = read_traces(profile)
    assert [trace.calls()[name] for name in ("unnested", "outliving", "leaf")] == [1, 1, 2]
    for kind in (Kind.ENTER, Kind.LEAVE):
        assert sum(event.is_team for event in trace.events(kind)) == 2
        assert [event.path[-1] for event in trace.events(kind) if event.is_resumed] == ["outliving"]


def test_fork_and_exec_begin_traces_of_their_own(program, profile):
    assert run_profiled([program, "family"], profile, env=TIME_ALL).returncode == 0
    child, replaced, parent = sorted(read_traces(profile), key=lambda trace: trace.calls()["leaf"])
    assert child.calls() == {"leaves": 1, "leaf": 3}
    assert replaced.calls() == {"main": 1, "replaced": 1, "leaves": 1, "leaf": 7}
    assert parent.calls() == {"main": 1, "family": 1, "leaves": 2, "leaf": 12}
    assert child.pid == replaced.pid != parent.pid


@pytest.mark.parametrize(("case", "death"), [("crash", signal.SIGABRT), ("killed", signal.SIGKILL)])
def test_a_trace_survives_the_death_of_its_process(program, profile, case, death):
    assert run_profiled([program, case], profile, env=TIME_ALL).returncode == -death
    [trace] = read_traces(profile)
    assert trace.calls()["leaf"] == 4
    assert [event.path[-1] for event in trace.events(Kind.LEAVE) if event.is_cut] == [case, "main"]


def test_a_short_or_damaged_file_is_read_as_far_as_it_goes(program, profile):
    run_profiled([program, "story"], profile, env=TIME_ALL)
    [path] = profile.glob("*.trace")
    whole = path.read_bytes()
    path.write_bytes(whole[:-1])
    assert read_traces(profile)[0].ends_early
    path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    result = flip("export", profile, "--format", "perfetto")
    assert result.returncode == 0 and f"{path} is damaged" in result.stderr


def test_without_a_target_a_full_buffer_loses_nothing(program, profile):
    assert run_profiled([program, "flood"], profile, env={**TIME_ALL, "ROUNDS": 500_000}).returncode == 0
    assert next(profile.glob("*.trace")).stat().st_size > 1 << 20
    counted = run(["sh", "-c", '"$0" "$1" | grep -c "^event.[01]\\s"', TRACE_DUMP, profile])
    assert int(counted.stdout) == 2 * (500_000 + 3)


def test_the_trace_stays_within_its_limit_and_the_profile_goes_on(program, profile):
    result = flip(
        "run", "-o", profile, "--trace", "--trace-limit", "16k", "--target", "off", program, "flood"
    )
    assert result.returncode == 0
    assert "limit of 16384 bytes" in result.stderr
    assert occurrences(profile, "limit of 16384 bytes") == 1
    assert 15_000 < next(profile.glob("*.trace")).stat().st_size <= 16384
    [trace] = read_traces(profile)
    assert trace.is_at_limit
    assert 1000 < trace.calls()["leaf"] < Report(profile).calls()["leaf"] == 20000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--trace", "--trace-limit", "100"], "is not between 16K and 1024G"),
        (["--trace", "--trace-limit", "lots"], "is not a size"),
        (["--trace-limit", "1M"], "add --trace"),
    ],
)
def test_a_bad_limit_is_refused(program, profile, options, message):
    result = flip("run", "-o", profile, *options, program, "story")
    assert result.returncode != 0
    assert message in result.stderr


def test_a_full_disk_ends_the_trace_but_not_the_program(program, profile):
    assert run_profiled([program, "no_space"], profile, env=TIME_ALL).returncode == 0
    assert occurrences(profile, "cannot write the trace") == 1
    assert read_traces(profile)[0].ends_early


def test_the_controller_pays_for_the_trace_by_timing_less(program, profile):
    assert run_profiled([program, "flood"], profile, env={"FLIP_TRACE": 1, "ROUNDS": 10**7}).returncode == 0
    [trace] = read_traces(profile)
    assert Report(profile).calls()["leaf"] == 10**7
    assert 0 < trace.calls()["leaf"] < 10**5


def test_with_a_target_a_stalled_disk_causes_a_loss_that_the_profile_reports(program, profile):
    seize, interrupt, detach, any_thread = 0x4206, 0x4207, 17, 0x40000000
    libc = ctypes.CDLL(None)
    folder = profile.parent
    settings = {"FLIP_TRACE": 1, "FLIP_OVERHEAD_TARGET": "10000%", "ROUNDS": 400_000}
    process = start(under_flip([program, "stalled"], profile), env=settings, cwd=folder)
    try:
        wait_until((folder / "ready").exists, process)
        tasks = list(Path(f"/proc/{process.pid}/task").iterdir())
        wait_until(lambda: any((task / "comm").read_text() == "flip-trace\n" for task in tasks), process)
        [writer] = [int(task.name) for task in tasks if (task / "comm").read_text() == "flip-trace\n"]
        if libc.ptrace(seize, writer, None, None) != 0:
            pytest.skip("this system does not let a test stop a thread of its own child")
        libc.ptrace(interrupt, writer, None, None)
        os.waitpid(writer, any_thread)
        (folder / "writer_stands").touch()
        wait_until((folder / "flooded").exists, process)
        libc.ptrace(detach, writer, None, None)
    finally:
        (folder / "writer_stands").touch()
        (folder / "writer_runs").touch()
        result = finish(process)
    assert result.returncode == 0

    lines = run(["sh", "-c", '"$0" "$1" | tail -n 60', TRACE_DUMP, profile]).stdout.splitlines()
    events = [(Kind(int(f[1])), int(f[5]), int(f[7])) for f in (line.split("\t") for line in lines)]
    loss = events.index((Kind.LOSS_BEGIN, 0, 0))
    lost = occurrences(profile, "faster than it could be written")
    end = events.index((Kind.LOSS_END, 0, lost))
    assert lost > 0
    # These are flood, leaves and perhaps leaf. Then come 7 calls below begins_in_gap, and 9 from replaced on.
    assert events[loss + 1 : end] in ([(Kind.LEAVE, 1, 0)] * 2, [(Kind.LEAVE, 1, 0)] * 3)
    assert events[end:].count((Kind.ENTER, 0, 0)) == 16
    assert events[end:].count((Kind.LEAVE, 0, 0)) == 16 + 2


def messages(traces):
    """Sends and receives by communicator, sender, receiver, tag and number, as docs/format.md says."""
    sends, receives = {}, {}
    for trace in traces:
        channels = defaultdict(list)
        for event in trace.events(Kind.SEND, Kind.RECEIVE):
            communicator = trace.communicators[event.communicator].id
            if event.kind == Kind.SEND:
                sends[communicator, trace.rank, event.world_peer, event.tag, event.number] = event
            else:
                channels[communicator, event.world_peer, trace.rank, event.tag].append(event)
        for channel, events in channels.items():
            numbers = sorted(event.number for event in events)
            for number, event in zip(numbers, sorted(events, key=lambda e: e.order), strict=True):
                receives[(*channel, number)] = event
    return sends, receives


def test_every_message_and_collective_finds_its_partners(mpi, profile):
    result = mpi.profile(3, [mpi.build("mpi_traced.c"), "everything"], profile, TIME_ALL)
    assert result.returncode == 0, result.stderr
    assert warnings(profile) == {}
    assert not list(profile.glob("flip-roll-call*"))
    traces = read_traces(profile)
    assert [[(o.offset_ns, o.error_ns) for o in trace.offsets] for trace in traces] == [[(0, 0), (0, 0)]] * 3

    sends, receives = messages(traces)
    pairs = [(sends[key], receives[key]) for key in sends.keys() & receives.keys()]
    assert len(pairs) == 4 + 2 + 3 + 3 + 1 + 3 * 3 + 1 + 3
    assert all(send.sent == receive.received for send, receive in pairs)
    assert all(send.call_begin_ns < receive.time_ns for send, receive in pairs)
    assert [sends[key].sent for key in sends.keys() - receives.keys()] == [51]
    assert [receives[key].received for key in receives.keys() - sends.keys()] == [50]
    [probed] = [receive for _, receive in pairs if receive.received == 30]
    assert probed.path[-4:] == ("main", "everything", "probed", "MPI_Mrecv")
    assert [(e.number, e.received) for e in traces[1].events(Kind.PROBE)] == [(1, 30), (2, 31)]
    assert len(traces[1].events(Kind.CANCELLED)) == 1

    collectives = defaultdict(list)
    for trace in traces:
        begun = trace.events(Kind.SEND, Kind.RECEIVE_POSTED, Kind.COLLECTIVE)
        ended = trace.events(Kind.SEND_DONE, Kind.RECEIVE, Kind.CANCELLED, Kind.COLLECTIVE_DONE)
        assert [e.request for e in begun if e.request] == sorted(e.request for e in ended if e.request)
        for event in trace.events(Kind.COLLECTIVE):
            key = trace.communicators[event.communicator].id, event.number
            collectives[key].append(
                (event.collective, trace.rank, event.world_peer, event.sent, event.received)
            )
    assert sorted(collectives.values()) == [
        [(BARRIER, rank, -1, 0, 0) for rank in range(3)],
        [(BCAST, 0, 0, 65, 0), (BCAST, 1, 0, 0, 65), (BCAST, 2, -1, 0, 0)],
        [(BCAST, 0, 2, 0, 63), (BCAST, 2, 2, 63, 0)],
        [(BCAST, 1, 1, 63, 0)],
        [(ALLREDUCE, rank, -1, 12, 12) for rank in range(3)],
        [(REDUCE, 0, 2, 8, 0), (REDUCE, 1, 2, 8, 0), (REDUCE, 2, 2, 8, 8)],
    ]
    groups = [(communicator.group, communicator.remote_group) for communicator in traces[0].communicators]
    assert groups == [((0, 1, 2), ())] * 3 + [((2, 0), ()), ((2, 0), (1,))]


def test_messages_keep_their_numbers_while_their_calls_are_only_counted(build, profile):
    mpich = installed("mpich", build)
    result = mpich.profile(1, [mpich.build("mpi_traced.c"), "chatter"], profile, {"FLIP_TRACE": 1})
    assert result.returncode == 0, result.stderr
    [trace] = read_traces(profile)
    events = trace.events(Kind.SEND, Kind.RECEIVE)
    assert 0 < trace.untimed_mpi_events == 2 * 30001 - len(events)
    assert occurrences(profile, "its call was not timed") == trace.untimed_mpi_events
    chatter = [event for event in events if event.communicator == 0]
    assert chatter
    assert all(event.sent + event.received == (event.number - 1) % 4096 for event in chatter)


def test_a_clock_that_is_ahead_and_fast_is_aligned(build, profile):
    mpich = installed("mpich", build)
    flags = ["-O1", "-shared", "-fPIC", "-Wl,-z,initfirst"]
    skewed = build("skewed_clock.c", flags=flags, name="libskewed.so", sleds=False)
    command = under_flip([mpich.build("mpi_traced.c"), "stamps"], profile)
    origin_ns = time.clock_gettime_ns(time.CLOCK_MONOTONIC)
    skew = [f"LD_PRELOAD={skewed}", "SKEW_S=1000", f"ORIGIN_NS={origin_ns}"]
    ranks = [*command, ":", "-n", 1, "env", *skew, *command]
    result = mpich.run(1, ranks, profile.parent, {**TIME_ALL, "FLIP_CLOCK": "monotonic"})
    assert result.returncode == 0, result.stderr
    traces = read_traces(profile)
    first, last = traces[1].offsets
    for local_ns, offset_ns, error_ns in (first, last):
        true_ns = origin_ns + (local_ns - 1000 * 10**9 - origin_ns) * 10 // 11
        assert abs(local_ns + offset_ns - true_ns) <= error_ns
    slack_us = max(first.error_ns, last.error_ns) / 1000 + 100  # The time of day is read with an error too.
    for trace in traces:
        calls = [event for event in trace.events(Kind.LEAVE) if event.path[-1] == "stamp"]
        for call, true_us in zip(calls, facts(result)[f"stamp{trace.rank}_us"], strict=True):
            assert call.call_begin_ns / 1000 - slack_us < true_us < call.time_ns / 1000 + slack_us


@pytest.mark.parametrize("tracing_rank", [0, 1])
def test_a_job_in_which_one_rank_traces_does_not_hang(build, profile, tracing_rank):
    mpich = installed("mpich", build)
    plain = [mpich.build("mpi_traced.c"), "ring"]
    commands = [plain, plain]
    commands[tracing_rank] = [FLIP, "run", "-o", profile, "--trace", *plain]
    result = mpich.run(1, [*commands[0], ":", "-n", 1, *commands[1]], profile.parent)
    assert result.returncode == 0, result.stderr
    [trace] = read_traces(profile)
    assert (trace.rank, trace.offsets) == (tracing_rank, [])
    assert [event.world_peer for event in trace.events(Kind.SEND, Kind.RECEIVE)] == [1 - tracing_rank] * 2
    assert occurrences(profile, "not every rank is known to trace") == 1


@pytest.mark.parametrize(
    ("left", "tracing_ranks"), [("all", [0]), ("all", [1]), ("ranks", [0]), ("some", [0, 1])], ids=str
)
def test_the_roll_call_of_an_earlier_job_with_the_same_id_does_not_count(build, profile, left, tracing_ranks):
    mpich = installed("mpich", build)
    plain = [mpich.build("mpi_traced.c"), "ring"]

    def run_job(tracing_ranks):
        # FLIP takes these for the job's id, and MPICH ignores them.
        job = {"OMPI_MCA_orte_precondition_transports": "same", "OMPI_COMM_WORLD_SIZE": 2}
        tracing = [FLIP, "run", "-o", profile, "--trace"]
        first, second = (
            ["env", f"OMPI_COMM_WORLD_RANK={rank}", *(tracing if rank in tracing_ranks else []), *plain]
            for rank in range(2)
        )
        result = mpich.run(1, [*first, ":", "-n", 1, *second], profile.parent, job)
        assert result.returncode == 0, result.stderr
        return result.stderr.count("not every rank is known to trace")

    assert run_job([0]) == 1
    [folder] = profile.glob("flip-roll-call*")
    (folder / "verdict").unlink()
    if left == "ranks":
        (folder / "rank.1").touch()
    else:
        (folder / "verdict").symlink_to(left)
    assert run_job(tracing_ranks) == (1 if len(tracing_ranks) == 1 else 0)


def test_threads_that_call_mpi_at_once_keep_their_messages_apart(mpi, profile):
    assert mpi.profile(1, [mpi.build("mpi_life.c"), "threads"], profile, TIME_ALL).returncode == 0
    sends, receives = messages(read_traces(profile))
    assert len(sends) == 6000
    assert {key: e.sent for key, e in sends.items()} == {key: e.received for key, e in receives.items()}
