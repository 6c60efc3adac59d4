// When each rank of a job began its part in each message and collective.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "analysis/trace/call_paths.h"
#include "analysis/trace/job_trace.h"
#include "analysis/trace/matching.h"

namespace flip::analysis {

struct Arrival {
  OperationId operation = 0;
  uint64_t ns = 0;  // When the call was entered.
  PathId path = 0;
  uint32_t rank = 0;
  uint32_t member = 0;  // The rank within a collective's communicator.
};

class Arrivals {
 public:
  void Add(const TracedProcess& process, CallPaths& paths);

  // Call it after the last Add(), and before any of the functions below.
  void Sort();

  // Null unless the trace holds exactly one such arrival.
  [[nodiscard]] const Arrival* Send(OperationId message) const { return Only(sends_, message); }
  [[nodiscard]] const Arrival* Posting(OperationId message) const { return Only(postings_, message); }
  [[nodiscard]] const Arrival* Root(OperationId collective) const { return Only(collectives_, collective); }

  // In order of time.
  [[nodiscard]] std::span<const Arrival> Members(OperationId collective) const {
    return All(collectives_, collective);
  }

  // The number of the message that a receive really got, or format::kNoNumber.
  [[nodiscard]] uint64_t NumberOf(size_t process, const format::MpiEvent& receive) const;
  [[nodiscard]] uint64_t NumberOfProbed(OperationId channel, const format::Event& probe) const;

 private:
  class Collector;
  using ChannelMoment = std::pair<OperationId, uint64_t>;

  static std::span<const Arrival> All(std::span<const Arrival> arrivals, OperationId operation);
  static const Arrival* Only(std::span<const Arrival> arrivals, OperationId operation);

  std::vector<Arrival> sends_;
  std::vector<Arrival> postings_;
  std::vector<Arrival> collectives_;
  // When non-blocking receives with a wildcard were posted and completed, by the channel of their message.
  std::vector<ChannelMoment> wildcards_posted_;
  std::vector<ChannelMoment> wildcards_completed_;
  absl::flat_hash_map<std::pair<size_t, uint64_t>, uint64_t> corrected_numbers_;  // By process and order.
};

// Whether the process is the root of the collective that `event` belongs to.
bool IsRoot(const format::MpiEvent& event, const format::Communicator& communicator);

}  // namespace flip::analysis
