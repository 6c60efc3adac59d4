#include "analysis/trace/arrivals.h"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

namespace flip::analysis {

using format::Event;
using format::EventKind;
using format::MpiEvent;

// Gathers one process. Its receives wait until the end, since any thread may have posted them.
class Arrivals::Collector {
 public:
  Collector(Arrivals& arrivals, const TracedProcess& process) : arrivals_(arrivals), process_(process) {}

  void Add(const Event& event, PathId path) {
    Arrival arrival{.ns = event.call_begin_ns, .path = path, .rank = *process_.rank};
    const MpiEvent& mpi = event.mpi;
    if (event.kind == EventKind::kCollective) {
      AddCollective(mpi, arrival);
    } else if (event.kind == EventKind::kReceivePosted) {
      Request& request = requests_[mpi.request];
      request.posting = arrival;
      request.wanted = {mpi.communicator, mpi.peer, mpi.tag};
      request.order = mpi.order;
    } else if (event.kind == EventKind::kCancelled) {
      requests_[mpi.request].has_ended = true;
    } else if (event.kind == EventKind::kReceive) {
      AddReceive(event, arrival);
    } else if (event.kind == EventKind::kSend) {
      const std::optional<OperationId> channel = ChannelOf(event, process_.summary());
      if (!channel) return;
      arrival.operation = MessageId(*channel, mpi.number);
      arrivals_.sends_.push_back(arrival);
    }
  }

  void Finish() && {
    const std::map<Envelope, uint64_t> lost = LostWildcards();
    DealOutNumbers(numbers_);
    for (const NumberedReceive& numbered : numbers_) {
      const Receive& receive = receives_[numbered.index];
      const uint64_t number =
          FollowsAny(lost, receive.got, numbered.order) ? format::kNoNumber : numbered.number;
      if (number != receive.recorded_number)
        arrivals_.corrected_numbers_[{process_.index, numbered.order}] = number;
      std::optional<Arrival> posting =
          receive.request == 0 ? receive.call : requests_[receive.request].posting;
      if (posting && receive.request != 0 && requests_[receive.request].wanted != receive.got) {
        arrivals_.wildcards_posted_.emplace_back(numbered.channel, posting->ns);
        arrivals_.wildcards_completed_.emplace_back(numbered.channel, receive.call.ns);
      }
      if (!posting || number == format::kNoNumber) continue;
      posting->operation = MessageId(numbered.channel, number);
      arrivals_.postings_.push_back(*posting);
    }
  }

 private:
  struct Envelope {
    uint32_t communicator = 0;
    int32_t sender = 0;
    int32_t tag = 0;

    auto operator<=>(const Envelope&) const = default;
  };

  struct Request {
    std::optional<Arrival> posting;
    Envelope wanted;
    uint64_t order = 0;
    bool has_ended = false;
  };

  struct Receive {
    Arrival call;
    Envelope got;
    uint64_t request = 0;
    uint64_t recorded_number = 0;
  };

  void AddCollective(const MpiEvent& mpi, Arrival arrival) {
    if (mpi.number == format::kNoNumber || mpi.collective == format::Collective::kNeighbor) return;
    const format::Communicator& communicator = process_.summary().communicators[mpi.communicator];
    arrival.member = communicator.rank;
    arrival.operation = CollectiveId(communicator, mpi.number, Party::kOwnGroup);
    arrivals_.collectives_.push_back(arrival);
    if (!IsRoot(mpi, communicator)) return;
    arrival.operation = CollectiveId(communicator, mpi.number, Party::kRoot);
    arrivals_.collectives_.push_back(arrival);
  }

  void AddReceive(const Event& event, const Arrival& call) {
    const MpiEvent& mpi = event.mpi;
    if (mpi.request != 0) requests_[mpi.request].has_ended = true;
    const std::optional<OperationId> channel = ChannelOf(event, process_.summary());
    if (!channel) return;
    numbers_.push_back(
        {.channel = *channel, .order = mpi.order, .number = mpi.number, .index = receives_.size()});
    receives_.push_back({.call = call,
                         .got = {mpi.communicator, mpi.peer, mpi.tag},
                         .request = mpi.request,
                         .recorded_number = mpi.number});
  }

  // The order of the first receive with each wildcard whose end is not in the trace.
  [[nodiscard]] std::map<Envelope, uint64_t> LostWildcards() const {
    std::map<Envelope, uint64_t> lost;
    for (const auto& [id, request] : requests_) {
      const Envelope& wanted = request.wanted;
      if (request.has_ended || (wanted.sender != format::kNoRank && wanted.tag != format::kAnyTag)) continue;
      uint64_t& first = lost.try_emplace(wanted, request.order).first->second;
      first = std::min(first, request.order);
    }
    return lost;
  }

  // Whether such a receive may have taken an earlier message of the channel.
  static bool FollowsAny(const std::map<Envelope, uint64_t>& lost, const Envelope& got, uint64_t order) {
    for (const int32_t sender : {got.sender, format::kNoRank}) {
      for (const int32_t tag : {got.tag, format::kAnyTag}) {
        const auto found = lost.find({got.communicator, sender, tag});
        if (found != lost.end() && found->second < order) return true;
      }
    }
    return false;
  }

  Arrivals& arrivals_;
  const TracedProcess& process_;
  absl::flat_hash_map<uint64_t, Request> requests_;
  std::vector<Receive> receives_;
  std::vector<NumberedReceive> numbers_;
};

void Arrivals::Add(const TracedProcess& process, CallPaths& paths) {
  Collector collector(*this, process);
  for (size_t thread = 0; thread < process.summary().threads.size(); ++thread) {
    ThreadPaths thread_paths(process, thread, paths);
    format::EventCursor cursor(process.trace, thread);
    while (const Event* event = cursor.Next()) {
      if (format::IsMpiEvent(event->kind)) collector.Add(*event, thread_paths.At(event->node));
    }
  }
  std::move(collector).Finish();
}

void Arrivals::Sort() {
  std::ranges::sort(wildcards_posted_);
  std::ranges::sort(wildcards_completed_);
  for (std::vector<Arrival>* arrivals : {&sends_, &postings_, &collectives_}) {
    std::ranges::sort(*arrivals, {}, [](const Arrival& a) { return std::tie(a.operation, a.ns, a.rank); });
  }
}

uint64_t Arrivals::NumberOf(size_t process, const MpiEvent& receive) const {
  const auto found = corrected_numbers_.find({process, receive.order});
  return found == corrected_numbers_.end() ? receive.number : found->second;
}

// Each open receive with a wildcard that gets a message of the channel has one that is older than the probed
// one, but has not been numbered yet.
uint64_t Arrivals::NumberOfProbed(OperationId channel, const Event& probe) const {
  const auto earlier = [&](const std::vector<ChannelMoment>& moments) {
    return std::ranges::lower_bound(moments, ChannelMoment(channel, probe.call_begin_ns)) - moments.begin();
  };
  return probe.mpi.number + (earlier(wildcards_posted_) - earlier(wildcards_completed_));
}

std::span<const Arrival> Arrivals::All(std::span<const Arrival> arrivals, OperationId operation) {
  return std::ranges::equal_range(arrivals, operation, {}, &Arrival::operation);
}

const Arrival* Arrivals::Only(std::span<const Arrival> arrivals, OperationId operation) {
  const std::span<const Arrival> all = All(arrivals, operation);
  return all.size() == 1 ? all.data() : nullptr;
}

bool IsRoot(const MpiEvent& event, const format::Communicator& communicator) {
  if (communicator.remote_group.size() > 0) return event.peer == format::kOwnRoot;
  return event.peer == static_cast<int32_t>(communicator.rank);
}

}  // namespace flip::analysis
