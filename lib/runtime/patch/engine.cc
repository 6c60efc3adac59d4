#include "runtime/patch/engine.h"

#include "base/error.h"

namespace flip::runtime {

std::unique_ptr<Engine> MakeEngine(EngineChoice choice) {
#if defined(__x86_64__)
  if (choice != EngineChoice::kCompilerRt) return MakeNativeEngine();
#else
  if (choice == EngineChoice::kNative)
    throw Error("FLIP_ENGINE: the native engine needs x86-64; unset the variable");
#endif
  return MakeCompilerRtEngine();
}

}  // namespace flip::runtime
