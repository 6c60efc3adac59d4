#include "runtime/modules/registry.h"

#include <algorithm>

#include "runtime/os/system.h"

namespace flip::runtime {
namespace {

constinit std::span<Function> function_storage;
constinit std::atomic<size_t> function_count = 0;
constinit std::array<Module*, kMaxModules> module_storage{};
constinit std::atomic<size_t> module_count = 0;
constinit std::atomic<uint64_t> generation = 0;

}  // namespace

bool ReserveFunctions(size_t capacity) {
  auto* functions = ReserveArray<Function>(kFirstSledFunction + capacity);
  if (functions == nullptr) return false;
  function_storage = {functions, kFirstSledFunction + capacity};
  functions[kProbeFunction].key = FunctionKey::kUnknownCode;
  function_count = kFirstSledFunction;
  return true;
}

size_t FunctionCapacity() { return function_storage.size(); }

std::span<Function> Functions() { return function_storage.first(function_count); }

bool AddFunctions(Module& module) {
  const size_t count = module.sleds.functions.size();
  if (count > function_storage.size() - function_count) return false;
  const std::span<Function> added = function_storage.subspan(function_count, count);
  const auto begin = reinterpret_cast<uintptr_t>(added.data());
  PrepareForWriting(begin, begin + added.size_bytes());
  for (size_t i = 0; i < count; ++i) {
    added[i].key = format::MakeFunctionKey(module.index, module.sleds.functions[i].address);
    added[i].highest_tier = Tier::kTimed;
  }
  module.first_function = function_count;
  function_count += count;
  return true;
}

std::span<Function> FunctionsOf(const Module& module) {
  if (module.first_function == kNoFunction) return {};
  return function_storage.subspan(module.first_function, module.sleds.functions.size());
}

FunctionId FunctionAt(const Module& module, uint64_t link_address) {
  if (module.first_function == kNoFunction) return kNoFunction;
  const auto& functions = module.sleds.functions;
  const auto found = std::ranges::lower_bound(functions, link_address, {}, &SledFunction::address);
  if (found == functions.end() || found->address != link_address) return kNoFunction;
  return module.first_function + (found - functions.begin());
}

bool AddModule(Module& module) {
  if (module_count == module_storage.size()) return false;
  module.index = module_count;
  module_storage[module.index] = &module;
  ++module_count;
  return true;
}

std::span<Module* const> Modules() { return std::span(module_storage).first(module_count); }

const Module* ModuleAt(uintptr_t address) {
  for (const Module* module : Modules()) {
    if (module->loaded && module->extent.Contains(address)) return module;
  }
  return nullptr;
}

bool InStubs(uintptr_t address) {
  for (const Module* module : Modules()) {
    if (module->stubs.Contains(address)) return true;
  }
  return false;
}

uint64_t ModuleGeneration() { return generation; }
uint64_t NextModuleGeneration() { return ++generation; }

}  // namespace flip::runtime
