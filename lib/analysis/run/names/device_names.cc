#include "analysis/run/names/device_names.h"

#include <algorithm>
#include <initializer_list>

#include "base/names/demangle.h"

namespace flip::analysis {
namespace {

bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

// Such as "6Kokkos4Impl…" for a member of that namespace; empty for a name in none.
std::string_view MangledScope(std::string_view symbol) {
  if (!symbol.starts_with("_ZN")) return {};
  return symbol.substr(symbol.starts_with("_ZNK") ? 4 : 3);
}

}  // namespace

bool IsDriverLibrary(std::string_view module) {
  return StartsWithAny(module, {"libcuda.so", "libcudart.so", "libcupti.so", "libnvidia-", "libflip-cupti.so",
                                "libomptarget", "libamdhip64.so", "libhsa-runtime64.so"});
}

bool IsDriverSymbol(std::string_view symbol) {
  const bool is_call =
      symbol.starts_with("cuda") && symbol.size() > 4 && symbol[4] >= 'A' && symbol[4] <= 'Z';
  return is_call || StartsWithAny(symbol, {"__cuda", "libcudart_static_"});
}

bool IsKernelLibrary(std::string_view module) {
  return StartsWithAny(module, {"libcublas", "libcudnn", "libcufft", "libcurand", "libcusolver",
                                "libcusparse", "libcutensor", "libnccl"});
}

bool OpensRanges(std::string_view symbol) {
  return StartsWithAny(symbol, {"nvtxRange", "nvtxDomainRange"}) ||
         StartsWithAny(MangledScope(symbol), {"6Kokkos5Tools", "6Kokkos9Profiling", "5nvtx3"});
}

bool PassesWorkOn(std::string_view symbol) {
  return IsDriverSymbol(symbol) || symbol.find("__device_stub_") != std::string_view::npos ||
         StartsWithAny(symbol, {"_Z16cudaLaunchKernel", "_ZL16cudaLaunchKernel", "_ZSt", "__tgt_"}) ||
         StartsWithAny(MangledScope(symbol), {"6Kokkos", "4RAJA", "6thrust", "3cub", "4cuda", "St"});
}

std::string KernelName(std::string_view symbol) {
  // __omp_offloading_DEVICE_FILE_FUNCTION_lLINE
  constexpr std::string_view kOffloaded = "__omp_offloading_";
  if (!symbol.starts_with(kOffloaded)) return Demangle(symbol);
  const size_t file = symbol.find('_', kOffloaded.size());
  const size_t function = file != std::string_view::npos ? symbol.find('_', file + 1) : file;
  const size_t line = symbol.rfind("_l");
  if (function == std::string_view::npos || line == std::string_view::npos || line <= function)
    return std::string(symbol);
  return Demangle(symbol.substr(function + 1, line - function - 1)) + " [target, line " +
         std::string(symbol.substr(line + 2)) + "]";
}

}  // namespace flip::analysis
