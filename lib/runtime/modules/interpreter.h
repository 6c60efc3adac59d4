// An interpreter's frames, which tell nothing about the script and change under its regions. Each run of them
// counts as one frame of one function. Usable from any context.
#pragma once

#include <atomic>

#include "runtime/modules/registry.h"

namespace flip::runtime {

struct Interpreter {
  std::atomic<FunctionKey> function = FunctionKey::kRoot;  // The root while there is no interpreter.
  std::atomic<const Module*> module = nullptr;
  std::atomic<const Module*> binding = nullptr;  // Through which it begins regions.
};

inline constinit Interpreter interpreter;

inline bool IsInterpreter(FunctionKey function) {
  return function == interpreter.function.load(std::memory_order_relaxed);
}

// For a function without sleds.
inline FunctionKey MergedIfInterpreter(const Module* module, FunctionKey function) {
  return module == interpreter.module || module == interpreter.binding ? interpreter.function.load()
                                                                       : function;
}

}  // namespace flip::runtime
