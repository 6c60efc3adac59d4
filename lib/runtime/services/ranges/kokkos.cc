// FLIP as a tool of Kokkos. The types are those of Kokkos_Profiling_C_Interface.h.

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstring>
#include <string>
#include <vector>

#include "runtime/os/warnings.h"
#include "runtime/record/threads/events.h"
#include "runtime/services/ranges/copies.h"
#include "runtime/services/ranges/interfaces.h"

namespace flip::runtime {
namespace {

struct Space {
  std::array<char, 64> name;
};

struct ToolSettings {
  bool requires_global_fencing;
};

constexpr std::string_view kNewVariable = "KOKKOS_TOOLS_LIBS";

enum Construct { kFor, kReduce, kScan };

// The user's own tool. It hears of each event outside FLIP's region.
struct Tool {
  void* library;
  std::array<void (*)(const char*, uint32_t, uint64_t*), 3> begin_kernel;
  std::array<void (*)(uint64_t), 3> end_kernel;
  void (*push)(const char*);
  void (*pop)();
  void (*begin_copy)(Space, const char*, const void*, Space, const char*, const void*, uint64_t);
  void (*end_copy)();
};

constinit Tool tool{};

template <Construct kConstruct>
[[gnu::always_inline]] inline void BeginKernel(const char* name, uint32_t device, uint64_t* id,
                                               const Registers& caller) {
  if (const auto theirs = tool.begin_kernel[kConstruct]) theirs(name, device, id);
  BeginRange(name, kKokkosKernels, caller);
}

template <Construct kConstruct>
[[gnu::always_inline]] inline void EndKernel(uint64_t id, const Registers& caller) {
  EndRange(kKokkosKernels, caller);
  if (const auto theirs = tool.end_kernel[kConstruct]) theirs(id);
}

// GCC ignores the section of a template.
FLIP_COUNTING_CODE void BeginFor(const char* name, uint32_t device, uint64_t* id) {
  BeginKernel<kFor>(name, device, id, FLIP_CALLER_REGISTERS());
}
FLIP_COUNTING_CODE void BeginReduce(const char* name, uint32_t device, uint64_t* id) {
  BeginKernel<kReduce>(name, device, id, FLIP_CALLER_REGISTERS());
}
FLIP_COUNTING_CODE void BeginScan(const char* name, uint32_t device, uint64_t* id) {
  BeginKernel<kScan>(name, device, id, FLIP_CALLER_REGISTERS());
}
FLIP_COUNTING_CODE void EndFor(uint64_t id) { EndKernel<kFor>(id, FLIP_CALLER_REGISTERS()); }
FLIP_COUNTING_CODE void EndReduce(uint64_t id) { EndKernel<kReduce>(id, FLIP_CALLER_REGISTERS()); }
FLIP_COUNTING_CODE void EndScan(uint64_t id) { EndKernel<kScan>(id, FLIP_CALLER_REGISTERS()); }

FLIP_COUNTING_CODE void PushRegion(const char* name) {
  if (tool.push != nullptr) tool.push(name);
  BeginRange(name, kKokkosRegions, FLIP_CALLER_REGISTERS());
}

FLIP_COUNTING_CODE void PopRegion() {
  EndRange(kKokkosRegions, FLIP_CALLER_REGISTERS());
  if (tool.pop != nullptr) tool.pop();
}

std::string_view NameOfSpace(const Space& space) {
  return {space.name.data(), strnlen(space.name.data(), space.name.size() - 1)};
}

// The views' labels are left out of the name: programs have thousands.
FLIP_COUNTING_CODE void BeginCopy(Space to, const char* to_label, const void* to_data, Space from,
                                  const char* from_label, const void* from_data, uint64_t bytes) {
  if (tool.begin_copy != nullptr) tool.begin_copy(to, to_label, to_data, from, from_label, from_data, bytes);
  FixedText<2 * sizeof(Space) + 32> name("Kokkos::deep_copy, ");
  for (const std::string_view part : {NameOfSpace(from), std::string_view(" to "), NameOfSpace(to)})
    name.Append(part);
  NoteCopy(BeginRange(name.view(), kKokkosCopies, FLIP_CALLER_REGISTERS()), bytes);
}

FLIP_COUNTING_CODE void EndCopy() {
  EndRange(kKokkosCopies, FLIP_CALLER_REGISTERS());
  if (tool.end_copy != nullptr) tool.end_copy();
}

// Kokkos would otherwise wait for the device before and after each kernel.
void DeclineFences(uint32_t /*count*/, ToolSettings* settings) { settings->requires_global_fencing = false; }

bool CommandLineNamesTool() {
  std::vector<char> buffer(1 << 17);
  return ReadSmallFile("/proc/self/cmdline", buffer).find("--kokkos-tools-lib") != std::string::npos;
}

void WarnOfOwnTool(std::string_view variable) {
  Warn(
      {"the program or its command line gives Kokkos a tool, so Kokkos's kernels are not shown as regions; "
       "name that tool in ",
       variable, " to get both"});
}

// Kokkos_Profiling_EventSet, whose layout is fixed.
struct EventSet {
  std::array<void*, 4> start_and_end{};
  decltype(&BeginFor) begin_for = BeginFor;
  decltype(&EndFor) end_for = EndFor;
  decltype(&BeginReduce) begin_reduce = BeginReduce;
  decltype(&EndReduce) end_reduce = EndReduce;
  decltype(&BeginScan) begin_scan = BeginScan;
  decltype(&EndScan) end_scan = EndScan;
  decltype(&PushRegion) push = PushRegion;
  decltype(&PopRegion) pop = PopRegion;
  std::array<void*, 7> allocations_sections_and_marks{};
  decltype(&BeginCopy) begin_copy = BeginCopy;
  decltype(&EndCopy) end_copy = EndCopy;
  std::array<void*, 6> fences_views_and_metadata{};
  decltype(&DeclineFences) request_settings = DeclineFences;
  std::array<void*, 247> rest{};
};

// Before 3.7 Kokkos throws if the variable differs from a tool in InitArguments, which FLIP cannot see. Such
// a tool simply replaces these callbacks.
void SetCallbacks(const Asker& kokkos) {
  const uintptr_t set =
      kokkos.AddressOf("_ZN6Kokkos5Tools12Experimental13set_callbacksE25Kokkos_Profiling_EventSet");
  if (set == 0)
    return Warn(
        {"the linker has dropped Kokkos's set_callbacks, so its kernels are not shown as regions; use Kokkos "
         "3.7 or later"});
  reinterpret_cast<void (*)(EventSet)>(set)({});
}

// Returns whether Kokkos is to load FLIP's library. That would replace the callbacks that the program has
// set.
bool OfferAsOnlyTool(const Asker& kokkos, std::string_view variable, const char* own_library) {
  const uintptr_t has_tool = kokkos.AddressOf("_ZN6Kokkos5Tools20profileLibraryLoadedEv");
  if (has_tool == 0 && kokkos.module().image->stripped()) {
    Warn({kokkos.module().path,
          " is stripped and may give Kokkos a tool, so Kokkos's kernels are not shown as regions",
          "; if it gives none, set ", variable, "=", own_library});
  } else if (has_tool != 0 && reinterpret_cast<bool (*)()>(has_tool)()) {
    WarnOfOwnTool(variable);
  } else if (variable == kNewVariable) {
    return true;
  } else {
    SetCallbacks(kokkos);
  }
  return false;
}

}  // namespace

bool OfferToKokkos(const Asker& asker, std::string_view variable, const char* value,
                   const char* own_library) {
  static constinit std::atomic<bool> program_knows_tool = false;
  const bool loads_tools = asker.ModuleHasText("Unable to load KokkosP library");
  if (loads_tools && !asker.ModuleHasText("--kokkos-tools-lib")) {
    Warn(
        {"Kokkos before 3.4 waits for the device around each kernel if it has a tool, so its kernels are not "
         "shown as regions; use a later version"});
    return false;
  }
  // Kokkos reads one of these beside it. Otherwise the asker is the program or a tool.
  const bool knows_new_name = asker.FunctionUsesText("KOKKOS_TOOLS_ARGS");
  if (!loads_tools || !(knows_new_name || asker.FunctionUsesText("KOKKOS_TUNE_INTERNALS"))) {
    if (value != nullptr) program_knows_tool = true;
    return false;
  }
  // From 3.7 on Kokkos reads both names, warns of the old one, and wants equal values.
  if (knows_new_name && variable != kNewVariable && value == nullptr) return false;
  if (knows_new_name) variable = kNewVariable;
  if (CommandLineNamesTool()) {
    WarnOfOwnTool(variable);
    return false;
  }
  if (value == nullptr || *value == 0)
    return tool.library == nullptr && OfferAsOnlyTool(asker, variable, own_library);
  if (program_knows_tool && !knows_new_name) {
    Warn({"the program reads ", variable,
          " and may pass it on to Kokkos, so Kokkos's kernels are not shown as regions; use Kokkos 3.7 or "
          "later"});
    return false;
  }
  // As Kokkos does. The first tool of a list loads the next, and Kokkos reports a failure.
  const std::string_view list = value;
  tool.library = dlopen(std::string(list.substr(0, list.find(';'))).c_str(), RTLD_NOW | RTLD_GLOBAL);
  return tool.library != nullptr;
}

void* KokkosEntryPoint(const char* name) {
  void* found = tool.library != nullptr ? dlsym(tool.library, name) : nullptr;
  const std::string_view event = std::string_view(name).substr(std::string_view("kokkosp_").size());
  const auto stand_before = [&]<typename Function>(std::string_view wanted, Function* ours,
                                                   Function*& theirs) {
    if (event != wanted) return;
    theirs = reinterpret_cast<Function*>(found);
    found = reinterpret_cast<void*>(ours);
  };
  stand_before("begin_parallel_for", BeginFor, tool.begin_kernel[kFor]);
  stand_before("begin_parallel_reduce", BeginReduce, tool.begin_kernel[kReduce]);
  stand_before("begin_parallel_scan", BeginScan, tool.begin_kernel[kScan]);
  stand_before("end_parallel_for", EndFor, tool.end_kernel[kFor]);
  stand_before("end_parallel_reduce", EndReduce, tool.end_kernel[kReduce]);
  stand_before("end_parallel_scan", EndScan, tool.end_kernel[kScan]);
  stand_before("push_profile_region", PushRegion, tool.push);
  stand_before("pop_profile_region", PopRegion, tool.pop);
  stand_before("begin_deep_copy", BeginCopy, tool.begin_copy);
  stand_before("end_deep_copy", EndCopy, tool.end_copy);
  // The user's tool may rely on the fences.
  if (event == "request_tool_settings" && tool.library == nullptr)
    return reinterpret_cast<void*>(DeclineFences);
  return found;
}

}  // namespace flip::runtime
