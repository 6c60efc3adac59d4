#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "format/record_sink.h"
#include "runtime/record/table.h"

namespace flip::runtime {

// Where every figure stood at the latest reset. Threads take no part in a reset: snapshots subtract. It uses
// no lock, heap or libc.
class Baseline {
 public:
  enum class Kind : uint8_t {
    kProcess,
    kThread,
    kCalls,
    kTimedCalls,
    kSelfTicks,
    kSamples,
    kWeight,
    kCpuWeight,
    kMetric,
    kTraffic,
    kPeer,
  };

  // While it resets, it takes note of every figure that it is asked about.
  void set_resets(bool resets) { resets_ = resets; }

  // What `whole` has gained since the reset. `owner` and `index` tell apart the figures of one kind.
  template <typename Number>
  Number Since(Kind kind, uint64_t owner, uint64_t index, Number whole) {
    if (!resets_ && figures_.size() == 0) return whole;
    const auto base = static_cast<Number>(BaseOf(kind, owner, index, static_cast<uint64_t>(whole)));
    return whole - (std::is_signed_v<Number> ? base : std::min(base, whole));
  }

 private:
  struct Figure {
    uint64_t hash;
    Figure* next;
    uint64_t owner;
    uint64_t index;  // With the kind.
    uint64_t base;
  };

  uint64_t BaseOf(Kind kind, uint64_t owner, uint64_t index, uint64_t whole);

  Table<Figure> figures_;
  bool resets_ = false;
};

// Passes on the records of FLIP's services, with counters and messages as they have grown since the reset.
class SinceReset final : public format::RecordSink {
 public:
  SinceReset(Baseline& baseline, uint64_t owner, format::RecordSink& sink)
      : baseline_(baseline), owner_(owner), sink_(sink) {}

  void AddRecord(format::Tag tag, std::span<const std::byte> fields,
                 std::initializer_list<std::string_view> strings) override;

 private:
  Baseline& baseline_;
  uint64_t owner_;
  format::RecordSink& sink_;
};

}  // namespace flip::runtime
