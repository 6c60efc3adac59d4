#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "base/settings.h"
#include "runtime/modules/registry.h"

namespace flip::runtime {

// Puts the tiers in Functions() into effect. Callers hold the controller's lock.
class Engine {
 public:
  virtual ~Engine() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  [[nodiscard]] virtual bool counts_for_free() const = 0;
  // Whether the recorder learns where a timed function's tail call jumps to.
  [[nodiscard]] virtual bool follows_tail_calls() const { return false; }

  // These three may allocate. Install() runs before the module's code does, and throws Error.
  virtual void Install(Module& module) = 0;
  virtual void Uninstall(Module& module) = 0;
  // Takes on modules that have only now, in their constructors, made themselves known to the engine.
  virtual void FinishInstalls() {}

  // The rest is safe in a signal handler, while other threads run the code.

  // False if the module has been closed, or closed and opened again, behind FLIP's back.
  [[nodiscard]] virtual bool IsInstalled(const Module& module) const = 0;

  // Rewrites the sleds of `functions`, which are sorted. Returns false, having warned, if it cannot.
  virtual bool Repatch(const Module& module, std::span<const FunctionId> functions) = 0;

  // Makes `calls` calls of an empty function in `tier`, for calibration. Call it within a ScratchScope.
  virtual void RunProbe(Tier tier, unsigned calls) = 0;
};

// They throw Error.
std::unique_ptr<Engine> MakeEngine(EngineChoice choice);
std::unique_ptr<Engine> MakeNativeEngine();
std::unique_ptr<Engine> MakeCompilerRtEngine();

}  // namespace flip::runtime
