"""flip cc with compilers that also make device code: the host gets sleds, and the device none."""

import shutil
from pathlib import Path

import pytest
from harness import BUILD_DIR, CLANG, FLIP, Report, flip, run, run_profiled, succeed

HOST = """
volatile int sink;
__attribute__((noinline)) void leaf(int i) { sink = sink + i; }
"""
LOOP = "for (int i = 0; i < 1000; ++i) leaf(i);"
KERNEL = """
__attribute__((device, noinline)) int triple(int x) { return 3 * x; }
__attribute__((global)) void kernel(int *p) { for (int i = 1; i < *p; ++i) p[i] = triple(i); }
"""
# What Clang's stubs call, for builds without the vendor's headers and libraries.
RUNTIME = """
extern "C" {
struct dim3 { unsigned x, y, z; };
int cudaLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
int cudaSetupArgument(const void *, unsigned long, unsigned long);
int cudaLaunch(const void *);
}
"""
TARGET = """
#pragma omp declare target
__attribute__((noinline)) static int triple(int x) { return 3 * x; }
#pragma omp end declare target
int main(int argc, char **argv) {
  int x = argc;
#pragma omp target map(tofrom : x)
  x = triple(x);
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "app.cu").write_text(HOST + KERNEL + f"int main() {{ {LOOP} }}")
    (tmp_path / "bare.cu").write_text(RUNTIME + HOST + KERNEL + f"int main() {{ {LOOP} }}")
    (tmp_path / "app.c").write_text(HOST + TARGET + LOOP + "return x - 3; }")
    monkeypatch.chdir(tmp_path)


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def cc(*words, env=None):
    result = flip("cc", *words, env=env)
    assert (result.returncode, result.stderr) == (0, "")


def section(file, name):
    succeed(["objcopy", f"--dump-section={name}=section", file, "copy"])
    content = Path("section").read_bytes()
    assert content
    return content


def assert_counted(program, profile):
    result = run_profiled([Path(program).resolve()], profile)
    assert result.returncode == 0, result.stderr
    report = Report(profile)
    assert [f["calls"] for f in report.functions if f["name"] in ("leaf", "leaf(int)")] == [1000]
    return report


@pytest.mark.parametrize("host", [[], ["-ccbin", "clang++-19"]])
def test_nvcc_counts_the_host_and_leaves_the_device(host, profile):
    need("nvcc")
    words = ["nvcc", *host, "-O2", "-c", "app.cu", "-o"]
    succeed([*words, "plain.o"])
    cc(*words, "app.o")
    assert section("app.o", ".nv_fatbin") == section("plain.o", ".nv_fatbin")
    cc("nvcc", *host, "app.o", "-o", "app")
    assert_counted("app", profile)


def test_nvcc_with_a_device_link_and_an_options_file(profile):
    need("nvcc")
    Path("options").write_text("--compiler-bindir=clang++-19 -Xptxas -O3")
    cc("nvcc", "--options-file", "options", "-dc", "app.cu")
    cc("nvcc", "-dlink", "app.o", "-o", "device.o")
    cc("--link", "nvcc", "app.o", "device.o", "--output-file=app", env={"NVCC_CCBIN": "clang++-19"})
    assert "xray_instr_map" in succeed(["readelf", "-S", "app"])
    succeed(["./app"], env={"FLIP_OUTPUT": profile})
    assert Report(profile).calls()["_Z4leafi"] == 1000


def test_nvcc_passes_on_a_path_with_odd_characters(tmp_path, profile):
    need("nvcc")
    prefix = tmp_path / "a b,c$d'e"
    shutil.copytree(
        BUILD_DIR / "lib/flip/gcc", prefix / "lib/flip/gcc", ignore=shutil.ignore_patterns("CMake*")
    )
    (prefix / "bin").mkdir()
    succeed([shutil.copy(FLIP, prefix / "bin"), "cc", "nvcc", "-O2", "app.cu", "-o", "app"])
    assert_counted("app", profile)


def test_cmake_instruments_the_cuda_language(profile):
    need("nvcc")
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(app CUDA)\nfind_package(flip REQUIRED)\n"
        "add_executable(app app.cu)\nset_target_properties(app PROPERTIES CUDA_SEPARABLE_COMPILATION ON)\n"
        "flip_instrument(app LINK)\n"
    )
    succeed(["cmake", "-B", "out", "-DCMAKE_CUDA_ARCHITECTURES=75", f"-DCMAKE_PREFIX_PATH={BUILD_DIR}"])
    succeed(["cmake", "--build", "out"])
    succeed(["out/app"], env={"FLIP_OUTPUT": profile})
    assert Report(profile).calls()["_Z4leafi"] == 1000


def assert_same_assembly(words):
    # The id of a unit is otherwise a hash of its command line.
    words = [*words, "-cuid=1", "-Wno-unused-command-line-argument", "--cuda-device-only", "-S", "-o"]
    succeed([*words, "plain.s"])
    cc(*words, "app.s")
    assert "triple" in Path("plain.s").read_text()
    assert Path("app.s").read_text() == Path("plain.s").read_text()


def test_clang_compiles_cuda(profile):
    # No Clang of Debian 12 can read the headers of CUDA 13.
    words = [CLANG, "-nocudainc", "-nocudalib", "--cuda-path=/none", "--offload-arch=sm_75", "-O2", "bare.cu"]
    assert_same_assembly(words)
    cc(*words, "-Werror", "--cuda-host-only", "-c", "-o", "app.o")
    cc(CLANG, "app.o", "-no-pie", "-Wl,--unresolved-symbols=ignore-all", "-o", "app")
    assert_counted("app", profile)


def test_clang_compiles_hip(profile):
    if not Path("/usr/include/hip/hip_runtime.h").exists():
        pytest.skip("libamdhip64-dev is not installed")
    words = ["clang++-19", "--rocm-path=/usr", "--offload-arch=gfx906", "-nogpulib", "-O2"]
    words += ["-include", "hip/hip_runtime.h", "-x", "hip", "app.cu"]
    assert_same_assembly(words)
    cc(*words, "-lamdhip64", "-o", "app")
    assert_counted("app", profile)


@pytest.mark.parametrize("options", [[], ["--survey"]])
def test_clang_offloads_openmp(options, profile):
    need("clang-linker-wrapper-19")
    words = ["clang-19", "-O2", "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu", "app.c"]
    succeed([*words, "-c", "-o", "plain.o"])
    cc(*options, *words, "-c", "-o", "app.o")
    assert section("app.o", ".llvm.offloading") == section("plain.o", ".llvm.offloading")
    cc(*options, *words, "-Wl,-rpath,/usr/lib/llvm-19/lib", "-o", "app")
    assert run(["./app"], env={"OMP_TARGET_OFFLOAD": "mandatory"}).returncode == 0
    assert_counted("app", profile)


def test_gcc_offloads_openmp(profile):
    need("x86_64-linux-gnu-accel-nvptx-none-gcc-12")
    # The assembler would otherwise ask a newer ptxas about an old architecture.
    words = ["gcc-12", "-O2", "-fopenmp", "-foffload=nvptx-none", "-foffload-options=-Wa,--no-verify"]
    words += ["-fcf-protection=none", "-fno-stack-protector", "-no-pie", "app.c", "-o"]
    succeed([*words, "plain"])
    cc(*words, "app")

    def ptx(program):
        return [text for text in Path(program).read_bytes().split(b"\0") if b".target sm_" in text]

    assert any(b"triple" in text for text in ptx("plain"))
    assert ptx("app") == ptx("plain")
    assert_counted("app", profile)


def test_a_preprocessed_file_with_device_code_is_not_left_without_sleds_in_silence():
    offload = [CLANG, "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu"]
    succeed([CLANG, "-E", "app.c", "-o", "app.i"])
    assert "no sleds in a preprocessed file" in flip("cc", *offload, "-c", "app.i").stderr
