#pragma once

#include <optional>
#include <span>

#include "base/filter/filter.h"
#include "base/settings.h"
#include "runtime/control/controller.h"
#include "runtime/output/snapshot_thread.h"

namespace flip::runtime {

// Puts the parts of the runtime together. It exists from the first module with sleds, or call of the API, on,
// and is never destroyed, since threads run on during exit.
class Profiler {
 public:
  struct Origin {
    uint64_t monotonic_ns;  // When FLIP began to set itself up.
    uint64_t cpu_ns;
    bool before_main;
  };

  // Patches `modules` and starts profiling. Signals must be blocked. Throws Error.
  static void Start(std::span<Module* const> modules, const Origin& origin);

  // Null until then.
  static Profiler* Get();

  // Signals must be blocked. Throws Error.
  void Install(Module& module);

  Controller& controller() { return controller_; }
  Patcher& patcher() { return patcher_; }
  SnapshotThread& snapshots() { return snapshot_thread_; }
  void RestartInChild();

 private:
  Profiler(const Settings& settings, const Origin& origin);

  std::optional<Filter> filter_;
  Patcher patcher_;
  Controller controller_;
  Snapshot snapshot_;
  SnapshotThread snapshot_thread_;
};

}  // namespace flip::runtime
