// Rows of a large tree visit their functions in no order. Unless names are fetched ahead, writing the tree is
// mostly waiting for memory.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "analysis/run/profile.h"

namespace flip::report {

// How many rows ahead to start each link of a chain of pointers.
inline constexpr size_t kPrefetchRows = 4;

// Inlined by force, as GCC drops a call to a function that only prefetches.
[[gnu::always_inline]] inline void PrefetchText(std::string_view text) {
  constexpr size_t kCacheLine = 64;
  for (size_t at = 0; at < text.size() && at < 4 * kCacheLine; at += kCacheLine)
    __builtin_prefetch(&text[at]);
  if (!text.empty()) __builtin_prefetch(&text.back());
}

// `texts` is indexed by function.
[[gnu::always_inline]] inline void PrefetchNodes(const analysis::Profile& profile,
                                                 std::span<const analysis::NodeIndex> upcoming,
                                                 std::span<const std::string> texts) {
  if (upcoming.size() <= 2 * kPrefetchRows) return;
  __builtin_prefetch(&texts[profile.nodes[upcoming[2 * kPrefetchRows]].function]);
  PrefetchText(texts[profile.nodes[upcoming[kPrefetchRows]].function]);
}

}  // namespace flip::report
