#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/control/orders.h"
#include "runtime/os/system.h"
#include "runtime/patch/engine.h"

namespace flip::runtime {

// Keeps the orders, the tiers in Functions() and the code in step, and never touches code that may be
// unmapped. Callers hold mutex(), with signals blocked.
class Patcher {
 public:
  enum class Cause {
    kController,
    kOrder,
    kSwitch,  // A pause or its end, which is no change of tier to the profile.
  };

  explicit Patcher(std::unique_ptr<Engine> engine);  // Throws Error.

  // A signal handler or the snapshot thread may only try it: its holder can be waiting for a lock that the
  // interrupted or crashed code has.
  Mutex& mutex() { return mutex_; }
  Engine& engine() { return *engine_; }
  Orders& orders() { return orders_; }
  [[nodiscard]] const Orders& orders() const { return orders_; }

  // Between the two calls other threads leave plug-ins alone, since any of them may be about to go.
  void BeginDlclose();
  void EndDlclose();
  void ResetInChild();

  // The controller's choices. Safe in a signal handler. Add them in the order of their ids, each function
  // once, then apply them.
  void Add(FunctionId function, Tier tier);
  void Apply();

  // Gives every function the tier of its orders. Also for the snapshot thread. Returns false, having warned,
  // if the engine could not.
  bool FollowOrders(Cause cause);

  // These need no mutex. The first grows whenever a function stops being timed, whatever the cause.
  [[nodiscard]] uint64_t timing_losses() const { return timing_losses_; }
  [[nodiscard]] uint64_t promotions() const { return promotions_; }
  [[nodiscard]] uint64_t demotions() const { return demotions_; }

 private:
  void Stage(FunctionId function, Cause cause);
  bool ApplyStaged(Cause cause, bool may_touch_plugins);
  bool ApplyToModule(const Module& module, std::span<const FunctionId> functions, std::span<Tier> tiers,
                     Cause cause);
  void NoteChange(Function& function, Tier before, Cause cause);

  Mutex mutex_;
  std::unique_ptr<Engine> engine_;
  Orders orders_;
  unsigned dlcloses_ = 0;
  bool plugins_lag_ = false;  // Behind their orders, because of a dlclose.
  FunctionId* functions_;
  Tier* tiers_;
  size_t pending_ = 0;
  std::atomic<uint64_t> timing_losses_ = 0;
  std::atomic<uint64_t> promotions_ = 0;
  std::atomic<uint64_t> demotions_ = 0;
};

}  // namespace flip::runtime
