#include "runtime/control/steering.h"

#include "runtime/control/recording_switch.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {

Steering::Steering(Patcher& patcher, Controller& controller, bool paused, std::string_view filter_path)
    : patcher_(patcher), controller_(controller), filter_path_(filter_path) {
  if (!paused) return;
  patcher_.orders().set_on(false);
  BeginPaused();
}

bool Steering::Switch(bool on) {
  Orders& orders = patcher_.orders();
  if (orders.on() == on) return patcher_.FollowOrders(Patcher::Cause::kSwitch);
  if (!on) orders.set_on(false);
  SetPaused(!on);
  if (on) {
    controller_.NoteSwitchingOn();
    orders.set_on(true);
  }
  const bool patched = patcher_.FollowOrders(Patcher::Cause::kSwitch);
  // Also when pausing: at one last tick each thread forgets its open calls, and stops its own timer.
  RestartTimers(controller_.tick_period_ns());
  return patched;
}

bool Steering::SetTarget(std::optional<double> target) {
  controller_.SetTarget(target);
  if (orders().on()) RestartTimers(controller_.tick_period_ns());
  return patcher_.FollowOrders(Patcher::Cause::kOrder);
}

bool Steering::Pin(std::span<const FunctionId> functions, std::optional<Tier> tier) {
  for (const FunctionId function : functions) patcher_.orders().Pin(function, tier);
  // The debt that a pin has run up could otherwise take longer to pay off than the run lasts.
  controller_.RestartBudgets();
  return patcher_.FollowOrders(Patcher::Cause::kOrder);
}

bool Steering::SetFilter(std::string_view path, std::span<const FunctionId> excluded) {
  filter_path_ = PathText(path);
  ++filter_changes_;
  SetProvisionalWarnings(nullptr);  // They are about the old filter.
  const size_t functions = Functions().size();
  for (FunctionId id = kFirstSledFunction; id < functions; ++id) {
    while (!excluded.empty() && excluded.front() < id) excluded = excluded.subspan(1);
    if (Modules()[format::ModuleOf(Functions()[id].key)]->loaded)
      patcher_.orders().Exclude(id, !excluded.empty() && excluded.front() == id);
  }
  return patcher_.FollowOrders(Patcher::Cause::kOrder);
}

}  // namespace flip::runtime
