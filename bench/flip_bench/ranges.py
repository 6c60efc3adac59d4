"""The slowdown of a million tiny kernels a second, annotated by Kokkos or by NVTX."""

import shutil
from argparse import Namespace
from pathlib import Path
from statistics import median

from .paired import SLOWDOWN_MARGIN, TARGET
from .places import BENCH
from .profiles import read_profile
from .runs import Run, on_own_cores, run_together, scratch, under_flip
from .table import Table, spread
from .tools import Command, call, flip, progress


def _build(folder: Path, steps: int, headers: Command) -> Path:
    program = folder / "tiny_kernels"
    source = BENCH / "programs/tiny_kernels.cc"
    flags = ["-O2", f"-DSTEPS={steps}", "-isystem/usr/include/trilinos", *headers]
    call(flip(), "cc", "g++", *flags, source, "-ltrilinos_kokkoscore", "-o", program)
    return program


def _build_for_a_microsecond(folder: Path, headers: Command) -> Path:
    first_steps = 500
    trial = Run(folder, [_build(folder, first_steps, headers), "kokkos", "1"]).finish()
    return _build(folder, round(first_steps / trial.cpu_seconds), headers)


def run(options: Namespace) -> bool:
    nvcc = shutil.which("nvcc")
    headers: Command = [f"-isystem{Path(nvcc).resolve().parents[1] / 'include'}"] if nvcc else []
    kernels = round(options.seconds * 500_000) * 2
    table = Table("Interface", "Kernels a second", "Against no FLIP", "FLIP's estimate", "Counts")
    with scratch() as folder:
        program = _build_for_a_microsecond(folder, headers)
        for interface in ["kokkos", "nvtx"] if nvcc else ["kokkos"]:
            command: Command = [program, interface, str(options.seconds)]
            rates, ratios, estimates, exact = [], [], [], True
            for number in range(options.rounds):
                progress(f"{interface}: round {number + 1} of {options.rounds}")
                plain, profiled = Run(folder, command), Run(folder, [*under_flip(f"{TARGET:.0%}"), *command])
                on_own_cores(run_together, [[plain, profiled]], jobs=1)
                profile = read_profile(profiled.profile)
                rates.append(kernels / plain.cpu_seconds)
                ratios.append(profiled.cpu_seconds / plain.cpu_seconds)
                estimates.append(1 + profile.estimated_overhead)
                exact &= [f.calls for f in profile.functions if f.symbol == "axpy"] == [kernels // 2]
            table.add(
                interface,
                f"{median(rates):,.0f}",
                spread(ratios),
                spread(estimates),
                "exact" if exact else "wrong",
                holds=exact and median(ratios) <= 1 + TARGET + SLOWDOWN_MARGIN,
            )
    return table.show(
        f"Ratios of CPU time: median and range of {options.rounds} rounds, both runs at a time on one core. "
        "A row holds if the counts are exact and the slowdown is at most the target plus one point. "
        "NVTX needs the headers beside nvcc."
    )
