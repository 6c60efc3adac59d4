// What a profile knows of a parallel job, beyond the sum of its ranks.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/run/figures.h"

namespace flip::analysis {

// A figure over the ranks that left a profile. One that never ran the function counts as zero.
struct Spread {
  uint64_t min = 0;
  uint64_t max = 0;
  uint64_t sum = 0;
  uint32_t max_rank = 0;  // The lowest rank that has the maximum, unless that is 0.

  bool operator==(const Spread&) const = default;
};

// A rank's figures are summed over its threads and child processes.
struct Spreads {
  Spread self_ns;
  Spread total_ns;
  Spread calls;

  bool operator==(const Spreads&) const = default;
};

// A function's figures on one rank or thread.
struct LocalFigures {
  FunctionId function = kRootFunction;
  uint64_t calls = 0;
  uint64_t self_ns = 0;
  uint64_t total_ns = 0;
};

struct Traffic {
  uint64_t calls = 0;
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;

  void Add(const Traffic& other) {
    AddSaturating(calls, other.calls);
    AddSaturating(bytes_sent, other.bytes_sent);
    AddSaturating(bytes_received, other.bytes_received);
  }
  bool operator==(const Traffic&) const = default;
};

// One MPI function, summed over its bindings.
struct MpiCall {
  std::string name;  // In C.
  Calls calls;
  uint64_t ns = 0;  // With the library's internals, and without what it calls back.
  Basis time = Basis::kSampled;
  Spread ns_by_rank;
  std::optional<Traffic> traffic;            // Empty if only samples saw it, and no wrapper.
  std::map<uint32_t, Traffic> by_size_bits;  // See format::TrafficRecord.

  bool operator==(const MpiCall&) const = default;
};

// The sizes that have a bit width.
constexpr uint64_t LeastBytes(uint32_t size_bits) {
  return size_bits == 0 ? 0 : uint64_t{1} << (size_bits - 1);
}
constexpr uint64_t MostBytes(uint32_t size_bits) {
  return size_bits == 0 ? 0 : 2 * LeastBytes(size_bits) - 1;
}

struct Peer {
  uint32_t rank = 0;
  uint64_t messages = 0;
  uint64_t bytes = 0;

  bool operator==(const Peer&) const = default;
};

struct Rank {
  uint32_t number = 0;
  uint32_t process = 0;  // The index of its own, as opposed to its children, in Profile::processes.
  Traffic traffic;
  std::vector<Peer> peers;  // To whom it has sent, in order of rank.

  bool operator==(const Rank&) const = default;
};

struct RankRange {
  uint32_t first = 0;
  uint32_t last = 0;

  bool operator==(const RankRange&) const = default;
};

// A run without ranks has none of this but calls of MPI.
struct Job {
  uint64_t size = 0;               // How many ranks were started, as far as the files tell.
  std::vector<Rank> ranks;         // Those that left a profile, in order.
  std::vector<RankRange> missing;  // Those that did not. Empty if only a part of the run was asked for.
  std::vector<Spreads> spreads;    // By function.
  // The most time that one rank's figures lack and another's cover, as after a kill or a reset of some.
  uint64_t mismatch_ns = 0;
  bool is_comparable = true;  // That is next to nothing. Otherwise no rank is set against another.
  std::string mpi_library;
  std::vector<MpiCall> mpi_calls;  // In order of name.

  bool operator==(const Job&) const = default;
};

}  // namespace flip::analysis
