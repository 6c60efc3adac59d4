"""The long form, which scripts/check-generated starts."""

from __future__ import annotations

import argparse
import itertools
import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from generated.trial import Outcome, Trial, carry_out

CSMITH_EVERY = 5  # Its programs take ten times as long.


def try_seed(seed: int) -> Outcome:
    trial = Trial.of(seed, from_csmith=seed % CSMITH_EVERY == 0)
    directory = Path(tempfile.mkdtemp(prefix=f"flip-generated-{seed}-")).resolve()
    outcome = carry_out(trial, directory)
    if outcome.faults:
        print(f"{trial}: {'; '.join(outcome.faults)} (in {directory})", flush=True)
    else:
        shutil.rmtree(directory)
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/check-generated", description=__doc__)
    parser.add_argument("programs", type=int, nargs="?", default=5000)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    seeds = itertools.count(options.first_seed)
    outcomes: list[Outcome] = []
    with ThreadPoolExecutor(options.jobs) as pool:
        while missing := options.programs - len(outcomes):
            outcomes += [o for o in pool.map(try_seed, itertools.islice(seeds, missing)) if not o.is_unfit]
    failed = sum(bool(outcome.faults) for outcome in outcomes)
    exact, unknown = sum(o.exact for o in outcomes), sum(o.unknown for o in outcomes)
    unfit = next(seeds) - options.first_seed - len(outcomes)
    print(f"{exact} counts were marked exact, and {unknown} unknown or lower bounds.")
    print(f"{unfit} more of Csmith's programs crashed, or ran for over a second, in a plain build.")
    print(f"{len(outcomes) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
