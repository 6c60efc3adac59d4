#include "runtime/services/ranges/copies.h"

#include <algorithm>
#include <optional>

#include "format/table.h"
#include "runtime/record/recording.h"
#include "runtime/record/threads/events.h"

namespace flip::runtime {

extern Service ranges_service;

namespace {

Copies& CopiesOf(const ThreadState& thread) { return thread.slot<Copies>(ranges_service); }

// Only the snapshot thread uses it, and that has a small stack.
constinit std::array<FunctionKey, format::kMaxDepth> path_buffer{};

std::span<const FunctionKey> PathOf(const Copies::Sum& sum, const CallTree& tree) {
  size_t first = path_buffer.size();
  if (sum.timing == nullptr) {
    path_buffer[--first] = Functions()[sum.label].key;
    path_buffer[--first] = FunctionKey::kUnknownCallers;
  } else {
    for (NodeIndex at = sum.timing->node; at != CallTree::kRoot && first > 0; at = tree[at].parent)
      path_buffer[--first] = tree[at].function;
  }
  return std::span(path_buffer).subspan(first);
}

}  // namespace

FLIP_COUNTING_CODE void NoteCopy(const BegunRange& range, uint64_t bytes) {
  if (range.label == kNoFunction || !IsRecording()) return;
  Table<Copies::Sum>& sums = CopiesOf(*current_thread).sums;
  const uint64_t key = PairKey(range.timing != nullptr ? range.timing->index + 1 : 0, range.label);
  Copies::Sum* sum = sums.Find(key);
  if (sum == nullptr) sum = sums.Add({key, nullptr, range.label, range.timing, 0, 0});
  if (sum == nullptr) return;
  sum->bytes += bytes;
  ++sum->copies;
}

void AddCopyTable(format::RecordSink& sink) {
  static constexpr std::array<format::Column, 2> kColumns = {
      {{"bytes", format::Unit::kBytes}, {"copies", format::Unit::kCount}}};
  std::optional<format::TableWriter<kColumns.size()>> table;
  for (const ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next) {
    auto& [sums, tallies] = CopiesOf(*thread);
    for (uint64_t i = 0; i < sums.size(); ++i) {
      const Copies::Sum& sum = sums[i];
      const std::array values = {tallies.Recorded(2 * i, sum.bytes), tallies.Recorded(2 * i + 1, sum.copies)};
      if (values[1] == 0) continue;
      if (!table) table.emplace(sink, "kokkos_copies", "Copies by Kokkos", format::kByPath, kColumns);
      table->AddRow({.path = PathOf(sum, thread->recorder.tree())}, values);
    }
  }
}

}  // namespace flip::runtime
