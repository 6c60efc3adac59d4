// The names, roles and iterations of labels. After StartLabels() everything here is usable from any context.
#pragma once

#include <array>

#include "runtime/control/orders.h"
#include "runtime/services/regions/regions.h"

namespace flip::runtime {

// What a counted region needs to know of a label, close together.
struct LabelHead {
  uint32_t name_size;
  std::atomic<bool> is_phase;
  std::atomic<uint8_t> literal_checks;
  std::atomic<bool> warned;
};

inline constinit std::array<LabelHead, kFirstSledFunction> label_heads{};

// The addresses of string literals, each shifted left over its label.
inline constinit std::array<std::atomic<uint64_t>, 8192> known_literals{};
inline constexpr unsigned kLabelBits = 16;

void StartLabels(const Orders& orders);
void ResetLabelsInChild();
void AddLabelRecords(format::RecordSink& sink);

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

// For a label that the program has named. Faster than comparing with NameOf(), and its cost is sampled.
bool HasName(FunctionId label, std::string_view name);

void AddIteration(FunctionId label, uint64_t cycles);
// For an iteration that is not timed, but is known to have lasted at least this long.
void NoteLongIteration(FunctionId label, uint64_t cycles);
void ResetIterations();

}  // namespace flip::runtime
