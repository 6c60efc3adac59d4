#include "runtime/hooks/service.h"
#include "runtime/modules/interpreter.h"
#include "runtime/os/real_functions.h"

namespace flip::runtime {

// Called by python/native/regions.c, with the function that is to stand for the interpreter and any of its
// own.
FLIP_EXPORT void flip_set_interpreter_v1(uintptr_t function, uintptr_t in_binding) {
  const Module* module = ModuleAt(function);
  if (module == nullptr) return;
  interpreter.function = format::MakeFunctionKey(module->index, function - module->bias);
  interpreter.module = module;
  interpreter.binding = ModuleAt(in_binding);
  NextModuleGeneration();
}

constinit Service python_service;

}  // namespace flip::runtime
