#include "runtime/control/orders.h"

#include <algorithm>

#include "base/error.h"
#include "runtime/os/system.h"

namespace flip::runtime {

Orders::Orders() : orders_(ReserveArray<Order>(FunctionCapacity())) {
  if (orders_ == nullptr) throw Error(kOutOfMemory);
}

Tier Orders::TierOf(FunctionId function) const {
  if (on_) return TierWhileOn(function);
  // Labels have no sleds, so they go on counting during a pause. Snapshots leave that out.
  return function < kFirstSledFunction ? Tier::kCounted : Tier::kOff;
}

Tier Orders::TierWhileOn(FunctionId function) const {
  const Order& order = orders_[function];
  const Tier tier = Decode(order.pin, order.excluded ? Tier::kOff : Decode(order.chosen, first_tier_));
  return tier == Tier::kSampled ? tier : std::min(tier, HighestTier(function));
}

void Orders::ForgetChoices() {
  const size_t functions = Functions().size();
  for (FunctionId id = 0; id < functions; ++id) {
    if (orders_[id].chosen == 0) continue;
    NoteMissedCalls(id);
    orders_[id].chosen = 0;
  }
}

void Orders::Pin(FunctionId function, std::optional<Tier> tier) {
  NoteMissedCalls(function);
  if (orders_[function].pin.exchange(Encode(tier)) != 0) --pins_;
  if (tier) ++pins_;
}

void Orders::Exclude(FunctionId function, bool excluded) {
  if (orders_[function].excluded == excluded) return;
  if (!excluded) NoteMissedCalls(function);
  orders_[function].excluded = excluded;
  exclusions_ += excluded ? 1 : -1;
}

void Orders::ForgetMissedCalls() {
  const size_t functions = Functions().size();
  for (FunctionId id = 0; id < functions; ++id) {
    if (orders_[id].missed_calls) orders_[id].missed_calls = false;
  }
}

// Call it before an order changes: afterwards the tier no longer shows that calls went uncounted.
void Orders::NoteMissedCalls(FunctionId function) {
  const Tier tier = TierWhileOn(function);
  if (tier == Tier::kOff || tier == Tier::kSampled) orders_[function].missed_calls = true;
}

}  // namespace flip::runtime
