# Sourced by the scripts: moves to the root of the repository and defines what they share.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

core_packages=(g++ cmake ninja-build pkg-config libabsl-dev libcli11-dev nlohmann-json3-dev libdw-dev libelf-dev
  libxxhash-dev libzydis-dev libre2-dev libarchive-dev libpugixml-dev libprotozero-dev zlib1g-dev libjs-chart.js
  llvm-22-dev libzstd-dev)
build_packages=("${core_packages[@]}" libotf2-trace-dev python3 clang-19 libclang-rt-19-dev)
test_packages=(libgtest-dev libgmock-dev librapidcheck-dev libbenchmark-dev lld-19 python3-dev python3-pytest
  python3-pytest-xdist gfortran flang-22 libomp-19-dev libopenmpi-dev openmpi-bin libmpich-dev mpich
  libpapi-dev libpfm4-dev libseccomp-dev valgrind graphviz uftrace otf2-tools golang-go chromium chromium-driver
  python3-selenium python3-pandas pybind11-dev sqlite3 python3-pip python3-venv python3-wheel dpkg-dev file make
  groff-base zsh clang-14 libclang-rt-14-dev clang-22 csmith libcsmith-dev autoconf automake libtool clang llvm
  gcc-12-offload-nvptx libamdhip64-dev libtrilinos-kokkos-dev clang-tools-19)

fail() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

# install_missing PACKAGE...: touches apt only if one of the Debian packages is absent.
install_missing() {
  if ! command -v dpkg-query > /dev/null; then
    echo "Not Debian or Ubuntu, so these packages are assumed to be present: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package; do
    dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2> /dev/null | grep -x installed > /dev/null ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo > /dev/null || fail "there is no sudo; as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  # An unrelated source that is out of order fails the update, but need not fail the installation.
  "${as_root[@]}" apt-get -qq update || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${missing[@]}"
}

# stage NAME COMMAND...: runs the command under a heading and says how long it took.
stage() {
  local name=$1 start=$SECONDS
  shift
  echo "== $name"
  "$@"
  echo "== $name: $((SECONDS - start)) s"
}

# configure [CMAKE_OPTION...]. A folder that is already configured keeps its generator.
configure() {
  CMAKE_GENERATOR=Ninja cmake -B build --log-level=WARNING "$@"
}

sanitized=build/sanitize

# build_sanitized TARGET...: builds with Clang, under AddressSanitizer and UBSan.
build_sanitized() {
  cmake -G Ninja -B $sanitized --log-level=WARNING -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 \
    -DFLIP_BUILD_TESTS=ON -DFLIP_SANITIZE=ON -DFLIP_BUILD_FUZZERS=ON
  cmake --build $sanitized --parallel "$(nproc)" --target "$@"
}
