// Labels and regions, for other services. Once LabelsAreStarted(), everything here is usable from any
// context.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>
#include <vector>

#include "runtime/modules/registry.h"
#include "runtime/record/threads/thread_state.h"

namespace flip::runtime {

// Null until the process is profiled.
inline constinit std::atomic<const Function*> label_functions = nullptr;
inline bool LabelsAreStarted() { return label_functions.load(std::memory_order_acquire) != nullptr; }

inline bool IsTimed(FunctionId label) {
  return label_functions.load(std::memory_order_relaxed)[label].tier.load(std::memory_order_relaxed) ==
         Tier::kTimed;
}

inline void CountLabel(ThreadState& thread, FunctionId label) { IncrementInOneStep(thread.calls()[label]); }

// Call it before a thread's open labels change. A meter may hold samples that belong under the old ones.
inline void SettleMeters(ThreadState& thread, uintptr_t sp) {
  if (IsMetered()) [[unlikely]]
    TellListeners<&Service::settle_meter>(thread, sp);
}

std::string_view NameOf(FunctionId label);

std::vector<FunctionId> NamedLabels();  // Unlike the rest, it allocates.
FunctionId LabelAt(FunctionKey key);    // kNoFunction if there is none.

// A program that calls the API wants to be profiled, even without sleds. Returns whether it is.
bool StartIfNeeded();

// A range is a region of another interface, which ends it without a name: the latest of its owner is meant.
// Ranges of different owners need not nest. No owner is 0.
using RangeOwner = uintptr_t;
// From this owner on, one call begins and ends a range. So one that begins again there was left by an
// exception.
inline constexpr RangeOwner kWithinOneCall = RangeOwner{1} << 63;

struct BegunRange {
  FunctionId label = kNoFunction;  // If the call was ignored.
  const Timing* timing = nullptr;  // If it is timed.
};

BegunRange BeginRange(std::string_view name, RangeOwner owner, const Registers& caller);
bool EndRange(RangeOwner owner, const Registers& caller);  // False if the thread has none open.

// For the API's table.
void BeginRegion(const char* name, size_t size);
void BeginPhase(const char* name, size_t size);
void EndRegion(const char* name, size_t size);

}  // namespace flip::runtime
