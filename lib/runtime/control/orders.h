#pragma once

#include <atomic>
#include <optional>

#include "runtime/modules/registry.h"

namespace flip::runtime {

// Decides each function's tier. A pause comes first, then a pin, then the filter, then the controller.
// It uses no heap or libc. Anybody may read it; writers hold the patcher's mutex.
class Orders {
 public:
  Orders();  // Throws Error.

  [[nodiscard]] Tier TierOf(FunctionId function) const;
  [[nodiscard]] Tier TierWhileOn(FunctionId function) const;
  // For a new module's functions that the filter admits. Unlike TierOf(), it touches no page of orders.
  [[nodiscard]] Tier TierOfNewFunctions() const { return on_ ? first_tier_.load() : Tier::kOff; }

  [[nodiscard]] bool on() const { return on_; }
  void set_on(bool on) { on_ = on; }

  // The tier of a function about which the controller has made no choice.
  void set_first_tier(Tier tier) { first_tier_ = tier; }
  void Choose(FunctionId function, Tier tier) { orders_[function].chosen = Encode(tier); }
  void ForgetChoices();

  void Pin(FunctionId function, std::optional<Tier> tier);
  [[nodiscard]] bool IsPinned(FunctionId function) const { return pins_ > 0 && orders_[function].pin != 0; }
  [[nodiscard]] uint32_t pins() const { return pins_; }

  void Exclude(FunctionId function, bool excluded);
  [[nodiscard]] uint32_t exclusions() const { return exclusions_; }

  // Whether an earlier order left its calls uncounted for a while.
  [[nodiscard]] bool HasMissedCalls(FunctionId function) const {
    return all_miss_calls_ || orders_[function].missed_calls;
  }
  void set_all_miss_calls(bool all_miss) { all_miss_calls_ = all_miss; }  // Needs no mutex.
  void ForgetMissedCalls();                                               // Needs no mutex.

 private:
  // All zeros is no order, so that fresh pages need not be touched.
  struct Order {
    std::atomic<uint8_t> chosen;
    std::atomic<uint8_t> pin;
    std::atomic<bool> excluded;
    std::atomic<bool> missed_calls;
  };

  static uint8_t Encode(std::optional<Tier> tier) { return tier ? static_cast<uint8_t>(*tier) + 1 : 0; }
  static Tier Decode(uint8_t code, Tier otherwise) { return code != 0 ? Tier(code - 1) : otherwise; }
  void NoteMissedCalls(FunctionId function);

  Order* orders_;
  std::atomic<bool> on_ = true;
  std::atomic<bool> all_miss_calls_ = false;
  std::atomic<Tier> first_tier_ = Tier::kTimed;
  std::atomic<uint32_t> pins_ = 0;
  std::atomic<uint32_t> exclusions_ = 0;
};

// The highest tier that the function's engine can give it.
inline Tier HighestTier(FunctionId function) {
  return function < kFirstSledFunction ? Tier::kTimed : Functions()[function].highest_tier;
}

}  // namespace flip::runtime
