// tiny_kernels kokkos|nvtx MILLIONS: launches that many annotated kernels of about a microsecond each.
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <cstdlib>
#include <string>

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#endif

#ifndef STEPS
#define STEPS 1000
#endif

namespace {

// Each step waits for the last, so a kernel takes as long whatever the width of the processor's vectors.
constexpr int kSteps = STEPS;
double value = 1;

[[gnu::noinline]] void WithKokkos(const char* name) {
  Kokkos::parallel_for(name, kSteps, [](int i) { value = value * 0.5 + i; });
}

[[gnu::noinline]] void WithNvtx([[maybe_unused]] const char* name) {
#ifdef NVTX_VERSION
  nvtxRangePushA(name);
  for (int i = 0; i < kSteps; ++i) value = value * 0.5 + i;
  nvtxRangePop();
#endif
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const auto launch = std::string(argv[1]) == "kokkos" ? WithKokkos : WithNvtx;
  for (long pairs = std::strtod(argv[2], nullptr) * 500'000; pairs > 0; --pairs) {
    launch("axpy");
    launch("Solver::apply_stencil");
  }
  std::printf("%g\n", value);
}
