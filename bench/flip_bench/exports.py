"""The tests of `flip export`, which open each format in its viewer, on a profile of LAMMPS with two ranks."""

import subprocess
from argparse import Namespace

from .application_workloads import APPLICATIONS
from .places import BUILD, REPOSITORY
from .runs import Run, scratch, under_flip
from .table import Table
from .tools import clean_environment, progress

VIEWERS = {
    "cube_dump": "cube",
    "scorep_score": "cube",
    "tau2cube": "tau",
    "pprof": "pprof",
    "speedscope": "speedscope, folded",
    "callgrind_annotate": "callgrind",
    "own_reader": "cube, tau, folded, hatchet, extrap",
}


def run(options: Namespace) -> bool:
    application = APPLICATIONS["lammps-2-ranks"]
    program = application.workload.recipe.sleds(application.compilers)
    table = Table("Reader", "Formats", "Tests")
    with scratch() as parent:
        command = [*application.launcher, *under_flip("3%"), program]
        lammps = Run.of(application.workload, options.seconds, parent, command).finish()
        settings = {"FLIP_BUILD_DIR": str(BUILD), "FLIP_TEST_PROFILE": str(lammps.profile)}
        for viewer, formats in VIEWERS.items():
            # Debian's pytest belongs to Debian's interpreter.
            tests = ["/usr/bin/python3", "-m", "pytest", "-q", "tests/e2e/test_export.py"]
            done = subprocess.run(
                [*tests, "-k", f"totals and given and {viewer}"],
                cwd=REPOSITORY,
                env=clean_environment() | settings,
                capture_output=True,
                text=True,
            )
            summary = (done.stdout or done.stderr).splitlines()[-1].split(",")[0]
            holds = done.returncode == 0 and "skipped" not in done.stdout
            if not holds:
                progress(done.stdout + done.stderr)
            table.add(viewer, formats, summary, holds=holds)
    return table.show("A row holds if the reader is installed, and finds FLIP's figures for every function.")
