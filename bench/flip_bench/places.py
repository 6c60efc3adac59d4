"""Where the benchmarks find FLIP and keep their files."""

import os
from pathlib import Path

BENCH = Path(__file__).resolve().parents[1]
REPOSITORY = BENCH.parent
BUILD = Path(os.environ.get("FLIP_BUILD_DIR") or REPOSITORY / "build").resolve()
FLIP = BUILD / "bin/flip"
LIBFLIP = BUILD / "lib/libflip.so"

_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("FLIP_BENCH_DIR") or _USER_CACHE / "flip-bench").resolve()
