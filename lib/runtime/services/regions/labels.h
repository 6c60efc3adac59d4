// The names, roles and iterations of labels. After StartLabels() everything here is usable from any context.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>
#include <vector>

#include "runtime/control/orders.h"
#include "runtime/modules/registry.h"
#include "runtime/record/threads/thread_state.h"

// For code that runs even while a label is counted. It lies together, so that samples tell what it costs.
#define FLIP_COUNTING_CODE [[gnu::section("flip_counting_code")]]

namespace flip::runtime {

// What a counted region needs to know of a label, close together.
struct LabelHead {
  uint32_t name_size;
  std::atomic<bool> is_phase;
  std::atomic<uint8_t> literal_checks;
  std::atomic<bool> warned;
};

inline constinit std::array<LabelHead, kFirstSledFunction> label_heads{};
inline constinit std::atomic<const Function*> label_functions =
    nullptr;  // Null until the process is profiled.
// The addresses of string literals, each shifted left over its label.
inline constinit std::array<std::atomic<uint64_t>, 8192> known_literals{};
inline constexpr unsigned kLabelBits = 16;

void StartLabels(const Orders& orders);
void ResetLabelsInChild();

inline bool LabelsAreStarted() { return label_functions.load(std::memory_order_acquire) != nullptr; }

inline bool IsTimed(FunctionId label) {
  return label_functions.load(std::memory_order_relaxed)[label].tier.load(std::memory_order_relaxed) ==
         Tier::kTimed;
}

// One instruction, so that a signal handler cannot come between load and store.
inline void CountLabel(ThreadState& thread, FunctionId label) {
#if defined(__x86_64__)
  asm volatile("incq %0" : "+m"(thread.calls()[label]));
#else
  std::atomic_ref(thread.calls()[label]).fetch_add(1, std::memory_order_relaxed);
#endif
}

inline std::atomic<uint64_t>& LiteralSlot(const char* name) {
  return known_literals[reinterpret_cast<uintptr_t>(name) % known_literals.size()];
}

// The label of a string literal that has been seen before, or 0.
inline FunctionId LabelOfLiteral(const char* name, size_t size) {
  const uint64_t entry = LiteralSlot(name).load(std::memory_order_acquire);
  const auto label = static_cast<uint16_t>(entry);
  return entry >> kLabelBits == reinterpret_cast<uintptr_t>(name) && label_heads[label].name_size == size
             ? label
             : 0;
}

// Adds the name if it is new. Beyond the limit of names it gives kOtherRegionsLabel.
FunctionId LabelOfRegion(ThreadState& thread, std::string_view name);
std::string_view NameOf(FunctionId label);

std::vector<FunctionId> NamedLabels();  // Unlike the rest, it allocates.
FunctionId LabelAt(FunctionKey key);    // kNoFunction if there is none.

void AddIteration(FunctionId label, uint64_t ticks);
void ResetIterations();

bool InCountingCode(uintptr_t pc);

}  // namespace flip::runtime
