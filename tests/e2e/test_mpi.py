"""MPI programs under Open MPI and MPICH, and how the ranks of a job find one profile."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest
from checks import NO_TAIL_CALLS, flip_messages, in_order
from harness import (
    BUILD_DIR,
    FLIP,
    LIBFLIP,
    PROGRAMS,
    REPOSITORY,
    Builder,
    Environment,
    Json,
    Report,
    Result,
    Word,
    facts,
    finish,
    run,
    start,
    succeed,
    under_flip,
)

# More ranks than cores, all on this machine, and perhaps as root.
MPI_SETTINGS: Environment = {
    "OMPI_ALLOW_RUN_AS_ROOT": 1,
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
    "OMPI_MCA_rmaps_base_oversubscribe": 1,
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": 1,
    "OMPI_MCA_odls_base_sigkill_timeout": 0,
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_osc": "sm",
    "UCX_TLS": "self,sm",
}


@dataclass(frozen=True)
class Mpi:
    family: str
    builder: Builder

    def tool(self, name: str) -> str:
        path = shutil.which(f"{name}.{self.family}")
        if path is None:
            pytest.skip(f"{name}.{self.family} is not installed")
        return path

    def build(self, source: str, *flags: str, name: str | None = None, sleds: bool = True) -> Path:
        _, *mpi_flags = succeed([self.tool("mpicc"), "-show"]).split()
        return self.builder(source, flags=["-O1", NO_TAIL_CALLS, *mpi_flags, *flags], name=name, sleds=sleds)

    def launcher(self, ranks: int) -> list[Word]:
        return [self.tool("mpirun"), "-n", ranks]

    def run(self, ranks: int, command: Sequence[Word], cwd: Path, env: Environment | None = None) -> Result:
        return run([*self.launcher(ranks), *command], env={**MPI_SETTINGS, **(env or {})}, cwd=cwd)

    def profile(
        self, ranks: int, command: Sequence[Word], profile: Path, env: Environment | None = None
    ) -> Result:
        return self.run(ranks, under_flip(command, profile), profile.parent, env)


def installed(family: str, build: Builder) -> Mpi:
    mpi = Mpi(family, build)
    mpi.tool("mpicc")
    assert wrappers_of(family).exists(), "MPI was installed after FLIP was configured"
    return mpi


def wrappers_of(family: str) -> Path:
    return BUILD_DIR / "lib" / "flip" / f"libflip-mpi-{family}.so"


@pytest.fixture(params=["openmpi", "mpich"])
def mpi(request: pytest.FixtureRequest, build: Builder) -> Mpi:
    return installed(request.param, build)


@pytest.fixture
def mpich(build: Builder) -> Mpi:
    """For what does not depend on the MPI: it starts faster."""
    return installed("mpich", build)


def summary(profile: Path) -> Json:
    report: Json = json.loads(succeed([FLIP, "report", profile, "--mpi", "--format", "json"]))
    return report


def traffic(report: Json) -> dict[str, tuple[int, int, int]]:
    """Calls, bytes sent and bytes received, by name without "MPI_"."""
    return {
        f["name"].removeprefix("MPI_"): (f["calls"], f["bytes_sent"] or 0, f["bytes_received"] or 0)
        for f in report["mpi"]["functions"]
    }


def peers(report: Json) -> dict[tuple[int, int], tuple[int, int]]:
    return {(p["from"], p["to"]): (p["messages"], p["bytes"]) for p in report["mpi"]["peers"]}


def in_bytes(integers: dict[str, tuple[int, int, int]], times: int = 1) -> dict[str, tuple[int, int, int]]:
    return {name: (times * n, 4 * times * out, 4 * times * in_) for name, (n, out, in_) in integers.items()}


def only_calls(**calls: int) -> dict[str, tuple[int, int, int]]:
    return {name: (count, 0, 0) for name, count in calls.items()}


def assert_same_results(result: Result, plain: Result) -> None:
    assert (plain.returncode, result.returncode) == (0, 0), plain.stderr + result.stderr
    assert sorted(result.stdout.splitlines()) == sorted(plain.stdout.splitlines()) != []
    assert flip_messages(result) == []


# Calls, and integers sent and received, of mpi_traffic.c's three ranks together.
KNOWN_TRAFFIC = {
    "Send": (12, 30, 0),
    "Ssend": (55, 108 + 25, 0),
    "Isend": (306, 300 + 900, 0),
    "Issend": (3, 21, 0),
    "Recv": (7, 0, 900 + 25),
    "Irecv": (360, 0, 30 + 300 + 108),
    "Mrecv": (3, 0, 21),
    "Sendrecv": (3, 9, 9),
    "Sendrecv_replace": (3, 15, 15),
    "Startall": (12, 72, 72),
    "Bcast": (9, 8 + 100, 16 + 100),
    "Gather": (3, 6, 6),
    "Gatherv": (3, 6, 6),
    "Scatter": (3, 12, 12),
    "Scatterv": (3, 6, 6),
    "Allgather": (3, 15, 45),
    "Allgatherv": (3, 6, 18),
    "Alltoall": (3, 18, 18),
    "Alltoallv": (3, 18, 18),
    "Alltoallw": (3, 18, 18),
    "Reduce": (3, 27, 9),
    "Reduce_scatter": (3, 18, 6),
    "Exscan": (3, 3, 2),
    "Iallreduce": (3, 33, 33),
    "Neighbor_alltoall": (3, 12, 12),
    "Neighbor_allgather": (6, 6, 8),
    "Put": (3, 36, 0),
    "Get": (3, 0, 39),
    "Accumulate": (3, 6, 0),
    "Get_accumulate": (3, 0, 9),
    "Fetch_and_op": (3, 3, 3),
    "File_write_at_all": (3, 60, 0),
    "File_read_at": (3, 0, 30),
    "File_iread_at": (3, 0, 90),
    **only_calls(Init=3, Finalize=3, Comm_rank=3, Barrier=6, Mprobe=3, Cancel=3, Recv_init=3, Send_init=3),
    **only_calls(Wait=21, Waitall=15, Waitany=9, Waitsome=9, Request_free=6, Type_commit=6, Type_free=6),
    **only_calls(Cart_create=6, Comm_split=9, Comm_dup=3, Intercomm_create=3, Comm_free=21),
    **only_calls(Win_allocate=3, Win_fence=6, Win_free=3, File_open=3, File_sync=3, File_close=3),
}
KNOWN_WITH_MPI_4 = {"Start": (3, 9, 9), **only_calls(Allreduce_init_c=3, Waitany=12, Request_free=9)}


def test_calls_and_bytes_from_c_are_the_known_ones(mpi: Mpi, profile: Path) -> None:
    # One reaches MPI through sealed addresses, the other lazily and through its own PLT entries.
    flags = ["-fno-plt", "-Wl,-z,now"] if mpi.family == "openmpi" else ["-fno-pic", "-no-pie"]
    program = mpi.build("mpi_traffic.c", *flags)
    result = mpi.profile(3, [program], profile)
    assert_same_results(result, mpi.run(3, [program], profile.parent))

    report = summary(profile)
    polls = only_calls(**{name.removeprefix("MPI_"): sum(calls) for name, calls in facts(result).items()})
    assert polls["Test"][0] > 600_000
    assert traffic(report) == in_bytes(
        KNOWN_TRAFFIC | polls | (KNOWN_WITH_MPI_4 if mpi.family == "mpich" else {})
    )
    assert (report["ranks"], report["complete"]) == (3, True)

    to_next = (113, 4 * (10 + 3 + 5 + 100 + 7 + 24 + 100 + 12 + 2 + 1))
    expected = {(rank, (rank + 1) % 3): to_next for rank in range(3)}
    expected |= {(rank, rank): (18, 144) for rank in range(3)}
    expected |= {(0, 2): (1, 800), (1, 0): (1, 800), (2, 1): (2, 900)}
    assert peers(report) == expected

    (isend,) = (f for f in report["mpi"]["functions"] if f["name"] == "MPI_Isend")
    assert {size["min_bytes"]: size["messages"] for size in isend["sizes"]} == {4: 300, 256: 3, 512: 3}


def test_instructions_that_flip_adds_to_a_poll_in_vain(mpich: Mpi, profile: Path) -> None:
    result = mpich.profile(1, [mpich.build("mpi_poll_steps.c")], profile, {"FLIP_OVERHEAD_TARGET": 0})
    test, testany = map(int, result.stdout.split())
    assert 0 < test <= testany <= 30


def test_each_fortran_binding_is_measured_once(mpi: Mpi, profile: Path) -> None:
    program = profile.parent / "bindings"
    compiler = [mpi.tool("mpif90"), "-fallow-argument-mismatch", "-w", "-ffree-line-length-none"]
    succeed([FLIP, "cc", *compiler, PROGRAMS / "mpi_bindings.F90", "-o", program], cwd=profile.parent)
    result = mpi.profile(2, [program], profile, {"FLIP_OVERHEAD_TARGET": "off"})
    assert (profile.parent / "from fortran").stat().st_size == 40
    assert_same_results(result, mpi.run(2, [program], profile.parent))

    each_binding = {
        "Irecv": (2, 0, 20),
        "Isend": (2, 20, 0),
        "Sendrecv": (2, 6, 6),
        "Allreduce": (2, 14, 14),
        "Allgatherv": (2, 3, 6),
        "File_write_at": (2, 10, 0),
        **only_calls(Comm_size=2, Waitall=4, File_open=2, File_close=2),
    }
    report = summary(profile)
    assert traffic(report) == in_bytes(each_binding, 3) | only_calls(Init=2, Comm_rank=2, Finalize=2)
    assert peers(report) == {(0, 1): (6, 156), (1, 0): (6, 156)}
    callers = {path[-2:]: node["calls"] for path, node in Report(profile).nodes() if "isend" in path[-1]}
    assert callers == {
        ("with_header_", "mpi_isend_"): 2,
        ("with_module_", "mpi_isend_"): 2,
        ("with_2008_", "mpi_isend_f08_"): 2,
    }


def test_pausing_forking_and_finalizing_from_a_destructor(mpi: Mpi, profile: Path) -> None:
    result = mpi.profile(2, [mpi.build("mpi_life.c"), "winding"], profile, {"FLIP_OVERHEAD_TARGET": "off"})
    assert (result.returncode, flip_messages(result)) == (0, []), result.stderr
    report = summary(profile)
    assert traffic(report)["Allreduce"] == (6, 24, 24)
    assert [rank["finalized"] for rank in report["per_rank"]] == [True, True]
    assert len(list(profile.glob("*.process"))) == 4  # The shell leaves none.
    assert any(in_order(path, "finalize", "reduce", "MPI_Allreduce") for path, _ in Report(profile).nodes())


def test_threads_lose_no_bytes(mpi: Mpi, profile: Path) -> None:
    assert mpi.profile(1, [mpi.build("mpi_life.c"), "threads"], profile).returncode == 0
    found = traffic(summary(profile))
    assert (found["Isend"], found["Irecv"]) == ((6000, 12000, 0), (6000, 0, 12000))


def test_an_aborted_job_says_who_aborted(mpi: Mpi, profile: Path) -> None:
    assert mpi.profile(2, [mpi.build("mpi_life.c"), "abort"], profile).returncode == 7
    report = summary(profile)
    assert (report["ranks"], report["complete"]) == (2, False)
    assert "rank 1 called MPI_Abort with code 7" in report["incomplete"]
    assert "rank 0" in report["incomplete"]


def test_a_killed_rank_is_named_as_missing(mpi: Mpi, profile: Path) -> None:
    result = mpi.profile(2, [mpi.build("mpi_life.c"), "kill"], profile, {"FLIP_SNAPSHOT_INTERVAL": "off"})
    assert result.returncode != 0
    report = summary(profile)
    assert (report["complete"], report["missing_ranks"]) == (False, [[1, 1]])
    assert "rank 1 left no file" in report["incomplete"]
    assert traffic(report)["Allreduce"][0] >= 1


def test_mpi_in_a_plugin_is_found(mpi: Mpi, build: Builder, profile: Path) -> None:
    library = mpi.build("mpi_life.c", "-shared", "-fPIC", name="liblife.so", sleds=False)
    result = mpi.profile(1, [build("mpi_host.c"), library], profile)
    assert (result.returncode, flip_messages(result)) == (0, []), result.stderr
    assert traffic(summary(profile))["Allreduce"] == (1, 4, 4)


def test_every_way_to_start_gives_each_job_one_profile(mpi: Mpi, profile: Path) -> None:
    program = mpi.build("mpi_life.c")
    preloaded = ["env", f"LD_PRELOAD={LIBFLIP}", f"FLIP_OUTPUT={profile}", program]
    for command in (
        under_flip([*mpi.launcher(2), program], profile),
        [*mpi.launcher(2), *preloaded],
        [*mpi.launcher(2), "sh", "-c", '"$@" && true', "-", *under_flip([program], profile)],
    ):
        succeed(command, env=MPI_SETTINGS, cwd=profile.parent)
    profiles = sorted(profile.parent.iterdir())
    assert [path.name for path in profiles] == ["test.1.flip", "test.2.flip", "test.flip"]
    assert [traffic(summary(path))["Allreduce"] for path in profiles] == [(2, 8, 8)] * 3


def test_only_some_ranks_are_profiled(mpich: Mpi, profile: Path) -> None:
    program = mpich.build("mpi_life.c")
    assert (
        mpich.run(1, [program, ":", "-n", 1, *under_flip([program], profile)], profile.parent).returncode == 0
    )
    report = summary(profile)
    assert (report["missing_ranks"], traffic(report)["Allreduce"]) == ([[0, 0]], (1, 4, 4))


def test_hydra_jobs_on_the_same_port_do_not_mix(mpich: Mpi, build: Builder, profile: Path) -> None:
    program = build("simple.c")
    for _ in range(2):
        # Stands in for Hydra's proxy, since no test can be sure of a port.
        proxy = ["sh", "-c", 'shift 4; PMI_RANK=0 "$@" & PMI_RANK=1 "$@"; wait', "proxy"]
        options = ["--control-port", "head:5000", "--proxy-id", "0"]
        succeed([*proxy, *options, *under_flip([program], profile)], env={"PMI_SIZE": 2})
    assert [Report(path).json["ranks"] for path in sorted(profile.parent.iterdir())] == [2, 2]


def test_another_tool_still_sees_its_calls(mpich: Mpi, profile: Path) -> None:
    tool = mpich.build("mpi_tool.c", "-shared", "-fPIC", name="libtool.so", sleds=False)
    command = ["env", f"LD_PRELOAD={tool}", *under_flip([mpich.build("mpi_life.c")], profile)]
    assert mpich.run(1, command, profile.parent).stdout == "the other tool saw it\n"
    assert traffic(summary(profile))["Allreduce"] == (1, 4, 4)


def test_bytes_are_booked_after_an_unseen_start(mpich: Mpi, profile: Path) -> None:
    mpich.profile(1, [mpich.build("mpi_life.c"), "unseen"], profile)
    assert traffic(summary(profile))["Allreduce"] == (1, 4, 4)


def test_a_namesake_of_a_fortran_binding_is_left_alone(mpich: Mpi, profile: Path) -> None:
    flags = ["-shared", "-fPIC", "-DLIBRARY"]
    library = mpich.build("mpi_namesake.c", *flags, name="libnamesake.so", sleds=False)
    assert mpich.profile(1, [mpich.build("mpi_namesake.c", str(library))], profile).stdout == "36\n"
    assert Report(profile).calls() == {"main": 1, "MPI_Init": 1, "MPI_Finalize": 1}


def test_a_filter_leaves_mpi_alone(mpich: Mpi, profile: Path) -> None:
    rules = profile.parent / "only_main.filter"
    rules.write_text("SCOREP_REGION_NAMES_BEGIN\nEXCLUDE *\nINCLUDE main\nSCOREP_REGION_NAMES_END\n")
    mpich.profile(1, [mpich.build("mpi_life.c")], profile, {"FLIP_FILTER": rules})
    calls = Report(profile).calls()
    assert ("reduce" in calls, calls["MPI_Allreduce"]) == (False, 1)


def test_a_named_mpi_is_measured_without_sleds(mpich: Mpi, profile: Path) -> None:
    program = mpich.build("mpi_life.c", sleds=False)
    mpich.run(1, [FLIP, "run", "-o", profile, "--mpi", "mpich", "--allow-no-sleds", program], profile.parent)
    assert traffic(summary(profile))["Allreduce"] == (1, 4, 4)


@pytest.mark.parametrize(("choice", "warning"), [("off", None), ("openmpi", "is not the MPI that --mpi")])
def test_the_wrappers_stay_out(mpich: Mpi, profile: Path, choice: str, warning: str | None) -> None:
    result = mpich.profile(1, [mpich.build("mpi_life.c")], profile, {"FLIP_MPI": choice})
    assert result.returncode == 0
    assert [warning in message for message in flip_messages(result)] == ([True] if warning else [])
    assert Report(profile).calls().keys() == {"main", "run", "reduce", "finalize"}


def test_missing_wrappers_are_a_warning(mpich: Mpi, profile: Path) -> None:
    runtime = shutil.copy(LIBFLIP, profile.parent)
    command = ["env", f"LD_PRELOAD={runtime}", f"FLIP_OUTPUT={profile}", mpich.build("mpi_life.c")]
    result = mpich.run(1, command, profile.parent)
    (message,) = flip_messages(result)
    assert "FLIP has no wrappers for" in message
    assert (result.returncode, Report(profile)["reduce"]["calls"]) == (0, 1)


def test_every_function_of_the_table_exists(mpich: Mpi) -> None:
    """The generator skips what an MPI lacks, so it would skip a typing error too. MPICH has all of MPI 4."""
    lines = (REPOSITORY / "lib/runtime/services/mpi/wrappers/calls.txt").read_text().splitlines()
    names = {f"MPI_{name}" for line in lines if not line.startswith(("#", "[")) for name in line.split()}
    assert names - set(succeed(["nm", "-D", "--defined-only", wrappers_of(mpich.family)]).split()) == set()


def test_flip_loads_no_mpi(mpi: Mpi) -> None:
    for library in (LIBFLIP, wrappers_of(mpi.family)):
        needed = [line for line in succeed(["readelf", "-d", library]).splitlines() if "(NEEDED)" in line]
        assert needed and all(re.search(r"\[(libc\.|libm\.|ld-linux)", line) for line in needed)


def start_ranks(program: Path, profile: Path, variable: str, job: Environment, *options: str) -> list[Result]:
    """Stands in for a launcher that starts eight ranks at once."""
    command = [FLIP, "run", "-o", profile, *options, program]
    ranks = [start(command, env={**job, variable: rank}) for rank in range(8)]
    return [finish(rank) for rank in ranks]


@pytest.mark.parametrize(
    ("variable", "job", "differs"),
    [
        ("SLURM_PROCID", {"SLURM_JOB_ID": 12, "SLURM_STEP_NUM_TASKS": 8}, "SLURM_STEP_ID"),
        ("SLURM_PROCID", {"SLURM_STEP_NUM_TASKS": 8, "SLURM_PTY_PORT": 1}, "SLURM_STEP_ID"),  # From salloc.
        ("PMIX_RANK", {}, "PMIX_NAMESPACE"),
        ("PMIX_RANK", {"PMIX_NAMESPACE": "prterun-host-1@1"}, "PMIX_SERVER_URI2"),
    ],
)
def test_racing_ranks_move_the_earlier_job_aside_once(
    build: Builder, profile: Path, variable: str, job: Environment, differs: str
) -> None:
    for number in range(3):
        results = start_ranks(build("simple.c"), profile, variable, {**job, differs: number})
        assert sum(len(flip_messages(result)) for result in results) == min(number, 1)
    assert [Report(path).json["ranks"] for path in profile.parent.iterdir()] == [8, 8, 8]


@pytest.mark.parametrize(
    "shell", [{}, {"SLURM_STEP_ID": 0, "SLURM_PTY_PORT": 1}], ids=["batch", "interactive"]
)
def test_serial_runs_in_a_slurm_job_are_no_ranks(build: Builder, profile: Path, shell: Environment) -> None:
    job = {"SLURM_JOB_ID": 12, "SLURM_PROCID": 0, "SLURM_NTASKS": 8, "SLURM_STEP_NUM_TASKS": 8, **shell}
    for _ in range(2):
        master, terminal = os.openpty()
        with os.fdopen(master), os.fdopen(terminal):
            in_terminal = ["sh", "-c", 'exec setsid --ctty --wait "$@" <"$0"', os.ttyname(terminal)]
            succeed([*in_terminal, *under_flip([build("simple.c")], profile)], env=job)
    reports = [Report(path).json for path in profile.parent.iterdir()]
    assert [(report["processes"], report["complete"]) for report in reports] == [(1, True)] * 2


def test_an_unknown_job_loses_nothing_and_can_be_named(build: Builder, tmp_path: Path) -> None:
    results = start_ranks(build("simple.c"), tmp_path / "apart.flip", "PMI_RANK", {"PMI_SIZE": 8})
    assert sum("--run" in result.stderr for result in results) == 1
    assert len(list(tmp_path.glob("apart*/*.process"))) == 8
    start_ranks(build("simple.c"), tmp_path / "named.flip", "PMI_RANK", {"PMI_SIZE": 8}, "--run", "monday")
    assert Report(tmp_path / "named.flip").json["ranks"] == 8
