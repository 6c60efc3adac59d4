#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/os/system.h"
#include "runtime/patch/engine.h"

namespace flip::runtime {

// Keeps the tiers in Functions() and the code in step, and never touches code that may be unmapped.
// Callers hold mutex(), with signals blocked.
class Patcher {
 public:
  explicit Patcher(std::unique_ptr<Engine> engine);  // Throws Error.

  // A signal handler may only try it: its holder can be waiting for a lock that the interrupted code has.
  Mutex& mutex() { return mutex_; }
  Engine& engine() { return *engine_; }

  // Between the two calls other threads leave plug-ins alone, since any of them may be about to go.
  void BeginDlclose();
  void EndDlclose();
  void ResetInChild();

  // Safe in a signal handler. Add changes in the order of their ids, each function once, then apply them.
  void Add(FunctionId function, Tier tier);
  void Apply();

  // Grows whenever a timed function is demoted. Readable without the mutex.
  [[nodiscard]] uint64_t demotions() const { return demotions_; }

 private:
  void ApplyToModule(const Module& module, std::span<const FunctionId> functions, std::span<Tier> tiers);

  Mutex mutex_;
  std::unique_ptr<Engine> engine_;
  unsigned dlcloses_ = 0;
  FunctionId* functions_;
  Tier* tiers_;
  size_t pending_ = 0;
  std::atomic<uint64_t> demotions_ = 0;
};

}  // namespace flip::runtime
