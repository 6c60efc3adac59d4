// Instructions that --patch-binary has moved out of their module. Usable from any context.
#pragma once

#include "base/elf/patch_plan.h"
#include "runtime/arch/cpu.h"
#include "runtime/modules/registry.h"

namespace flip::runtime {

// Empty unless the module has a plan and is loaded.
inline AddressRange MovedCodeOf(const Module& module) {
  const uintptr_t begin = module.moved_code;
  return {begin, begin != 0 ? begin + module.plan->stubs.size() : 0};
}

inline const Module* ModuleWithMovedCodeAt(uintptr_t address) {
  for (const Module* module : Modules()) {
    if (MovedCodeOf(*module).Contains(address)) return module;
  }
  return nullptr;
}

// The registers that an interrupted thread would have if no instruction had moved.
inline Registers AsIfUnmoved(Registers at) {
  const Module* module = ModuleWithMovedCodeAt(at.pc);
  if (module == nullptr) return at;
  const size_t offset = at.pc - module->moved_code;
  const uint8_t step = module->plan->steps[offset];
  at.pc = module->bias + module->plan->origins[offset / kStubBlockBytes] + (step & kStepDistance);
  at.sp += (step & kStepBelowRedZone) + ((step & kStepBelowWord) != 0 ? sizeof(uintptr_t) : 0);
  return at;
}

}  // namespace flip::runtime
