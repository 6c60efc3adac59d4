"""The build's check that every #include follows the order of the rooms."""

import shutil

import pytest
from harness import REPOSITORY, run


def check(root, file, header):
    (root / "lib/runtime").mkdir(parents=True)
    shutil.copy(REPOSITORY / "lib/runtime/services.cc", root / "lib/runtime")
    (root / file).parent.mkdir(parents=True, exist_ok=True)
    (root / file).write_text(f'#include <vector>\n#include "{header}"\n')
    return run(["cmake", f"-DROOT={root}", "-P", REPOSITORY / "cmake/CheckRooms.cmake"])


@pytest.mark.parametrize(
    ("file", "header"),
    [
        ("lib/base/elf/new.cc", "format/records.h"),
        ("lib/runtime/life/new.cc", "runtime/services/trace/trace.h"),
        ("lib/runtime/record/threads/new.h", "runtime/control/controller.h"),
        ("lib/runtime/budget/new.cc", "runtime/os/clock.h"),
        ("lib/runtime/services/regions/new.cc", "runtime/services/live/live.h"),
        ("lib/runtime/services/mpi/new.cc", "runtime/services/trace/ring.h"),
        ("lib/runtime/os/new.cc", "../life/profiler.h"),
        ("lib/toolchain/new.cc", "analysis/run/profile.h"),
        ("lib/analysis/run/new.cc", "analysis/select/model.h"),
        ("lib/analysis/diff/new.cc", "report/view.h"),
        ("lib/cli/new.cc", "runtime/os/clock.h"),
        ("python/native/new.cc", "cli/dispatch.h"),
    ],
)
def test_an_include_against_the_order_fails_the_build(tmp_path, file, header):
    result = check(tmp_path, file, header)
    assert result.returncode != 0 and f"{file} includes {header}" in result.stderr


@pytest.mark.parametrize(
    ("file", "header"),
    [
        ("lib/runtime/services/mpi/new.cc", "runtime/services/trace/trace.h"),
        ("lib/runtime/life/new.cc", "runtime/record/recorder.h"),
        ("lib/cli/new.cc", "toolchain/link.h"),
    ],
)
def test_an_include_along_it_passes(tmp_path, file, header):
    assert check(tmp_path, file, header).returncode == 0


def test_a_service_without_a_row_is_named(tmp_path):
    result = check(tmp_path, "lib/runtime/services/new/new.cc", "base/error.h")
    assert result.returncode != 0 and "add its service to lib/runtime/services.cc" in result.stderr
