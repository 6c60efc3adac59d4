#include "runtime/patch/engine.h"

#include "base/error.h"
#include "runtime/arch/cpu.h"

namespace flip::runtime {

std::unique_ptr<Engine> MakeEngine(EngineChoice choice) {
  if constexpr (kIsX86_64) {
    if (choice != EngineChoice::kCompilerRt) return MakeNativeEngine();
  }
  if (choice == EngineChoice::kNative)
    throw Error("FLIP_ENGINE: the native engine needs x86-64; unset the variable");
  return MakeCompilerRtEngine();
}

}  // namespace flip::runtime
