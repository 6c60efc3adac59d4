"""Csmith's programs, with Callgrind for the truth about their counts."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path

from harness import succeed

FLAGS = ("-I/usr/include/csmith",)


def generate(seed: int, directory: Path) -> str:
    # It leaves a file in the current directory.
    options = ["--max-funcs", "8", "--max-block-size", "3", "--max-block-depth", "3", "--max-array-dim", "2"]
    return succeed(["csmith", "--seed", seed, *options], cwd=directory)


def stem(symbol: str) -> str:
    """Without what marks a clone."""
    return symbol.partition(".")[0]


def true_calls(program: Path) -> dict[str, int]:
    record = program.with_suffix(".callgrind")
    options = [f"--callgrind-out-file={record}", "--compress-strings=no", "--separate-recs=1"]
    succeed(["valgrind", "-q", "--tool=callgrind", *options, program])
    calls: Counter[str] = Counter()
    fields: dict[str, str] = {}
    for line in record.read_text().splitlines():
        key, _, value = line.partition("=")
        if key != "calls":
            fields[key] = value
            continue
        in_program = fields.pop("cob", fields["ob"]) == str(program)
        # Callgrind takes every jump to a symbol for a call, and these programs have no recursion.
        is_jump = fields["cfn"] == re.sub(r"\.cold$", "", fields["fn"]) or fields["cfn"].endswith(".cold")
        if in_program and not is_jump:
            calls[stem(fields["cfn"])] += int(value.split()[0])
    return {name: count for name, count in calls.items() if not START_FILES.match(name)}


START_FILES = re.compile(
    r"0x|\(below main\)|_start|_init|_fini|__do_global|frame_dummy|(de)?register_tm_clones"
)
