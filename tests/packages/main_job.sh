#!/usr/bin/env bash
# main_job.sh [PYTHON]: builds, profiles, reports and selects with the flip on PATH, in the current directory.
# With an interpreter, it also uses the package.
set -euo pipefail
project=$(dirname "$0")/project

flip cc gcc -O2 -g "$project/app.c" "$project/step.c" -o app
flip run -- ./app
flip report app.flip --format csv | grep -E '^step,.*,1000,'
flip select app.flip --target off --tool scorep -o app.filter
grep -w step app.filter

(($#)) || exit 0
flip run -o script.flip -- "$1" -c 'import flip
with flip.region("mine"): pass'
"$1" -c 'import flip
assert flip.load("app.flip").functions.set_index("name").calls["step"] == 1000
assert flip.load("script.flip").functions.set_index("name").calls["mine"] == 1'
