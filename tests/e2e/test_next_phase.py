"""A call-heavy phase must not cost the program's next phase its timing."""

import pytest
from checks import NO_TAIL_CALLS
from harness import Report, run_profiled

HOT = 600


@pytest.mark.parametrize("settings", [{}, {"FLIP_TRACE": 1}], ids=["plain", "trace"])
def test_a_function_that_is_called_once_after_a_flood_is_timed(build, profile, tmp_path, settings):
    def function(name, body):
        return f"__attribute__((noinline)) void {name}(void) {{ {body} ++sink; }}"

    lines = ["#include <unistd.h>", "volatile long sink;"]
    lines += [function(f"hot{n}", "") for n in range(HOT)]
    lines += [
        function("assemble", " ".join(f"for (int i = 0; i < 20000; ++i) hot{n}();" for n in range(HOT))),
        function("iterate", "usleep(100000);"),
        function("solve", "iterate();"),
        "int main(void) { assemble(); solve(); }",
    ]
    source = tmp_path / "phases.c"
    source.write_text("\n".join(lines))
    assert run_profiled([build(source, flags=["-O1", NO_TAIL_CALLS])], profile, env=settings).returncode == 0

    report = Report(profile)
    assert report[f"hot{HOT - 1}"]["timed_calls"] < 20000
    for name in ("solve", "iterate"):
        assert (report[name]["timed_calls"], report[name]["time"]) == (1, "measured")
        assert report[name]["total_s"] >= 0.1
