#include "runtime/services/openmp/runtimes.h"

#include <algorithm>
#include <utility>

#include "runtime/modules/linked_object.h"
#include "runtime/os/real_functions.h"
#include "runtime/os/system.h"
#include "runtime/record/annotations.h"

namespace flip::runtime {
namespace {

// The program must not find FLIP's failure in dlerror().
void* Found(void* result) {
  if (result == nullptr) dlerror();
  return result;
}

// A tool may stand in front of a runtime with only some of its functions.
void AddProvider(const LinkedObject& object, std::span<const char* const> symbols,
                 std::vector<Provider>& providers) {
  providers.push_back({.definitions = std::vector<void*>(symbols.size()),
                       .is_llvm_runtime = object.Find("__kmpc_fork_call") != nullptr});
  for (Provider& provider : providers) {
    for (size_t i = 0; i < symbols.size(); ++i) {
      if (provider.definitions[i] == nullptr) provider.definitions[i] = object.Find(symbols[i]);
    }
  }
}

}  // namespace

void NoteOpenMpRuntime(const void* code) {
  const Module* runtime = ModuleAt(reinterpret_cast<uintptr_t>(code));
  for (Module* module : Modules()) {
    // A runtime that is linked into the program, or has sleds, counts as the program's own code.
    if (module == runtime && module->index != 0 && module->sleds.functions.empty()) {
      module->openmp_part = OpenMpPart::kRuntime;
    } else if (!module->is_plugin && module->is_system) {
      module->openmp_part = OpenMpPart::kSystem;
    }
  }
  uses_openmp = true;
}

std::vector<Provider> FindProviders(std::span<const char* const> symbols) {
  struct Search {
    std::span<const char* const> symbols;
    std::vector<Provider> providers;
  } search{.symbols = symbols, .providers = {}};
  // No object is unmapped during the callback.
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* context) {
        auto& [wanted, providers] = *static_cast<Search*>(context);
        const LoadedObject loaded{
            .name = {}, .bias = info->dlpi_addr, .segments = {info->dlpi_phdr, info->dlpi_phnum}};
        const LinkedObject object(loaded);
        if (object.Find("flip_api_v1") != nullptr) {
          providers.clear();
        } else if (std::ranges::any_of(wanted, [&](const char* symbol) { return object.Find(symbol); })) {
          AddProvider(object, wanted, providers);
        }
        return 0;
      },
      &search);
  return std::move(search.providers);
}

void* FindNext(const char* symbol) { return Found(dlsym(RTLD_NEXT, symbol)); }

void* FindFrom(const void* code, const char* symbol) {
  const KeptProgramState kept;
  void* definition = nullptr;
  Dl_info library{};
  if (void* handle =
          dladdr(code, &library) != 0 ? Found(dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD)) : nullptr) {
    definition = Found(dlsym(handle, symbol));
    Real().dlclose(handle);
  }
  return definition;
}

}  // namespace flip::runtime
