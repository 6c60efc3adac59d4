#include "analysis/trace/causes.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "analysis/trace/matching.h"

namespace flip::analysis {
namespace {

using format::Collective;
using format::Event;
using format::EventKind;

constexpr Cause kUnmatched = {.state = Cause::State::kUnmatched};

WaitKind KindOf(Collective collective) {
  switch (collective) {
    case Collective::kBarrier:
      return WaitKind::kBarrier;
    case Collective::kBcast:
    case Collective::kScatter:
    case Collective::kScatterv:
      return WaitKind::kLateBroadcast;
    case Collective::kGather:
    case Collective::kGatherv:
    case Collective::kReduce:
      return WaitKind::kEarlyReduce;
    case Collective::kScan:
    case Collective::kExscan:
      return WaitKind::kEarlyScan;
    default:
      return WaitKind::kAllToAll;
  }
}

// With a count for each rank, or without data, a collective may end before all its members have begun.
bool NeedsAll(const format::MpiEvent& event) {
  constexpr std::array kMaySkipRanks = {Collective::kGatherv, Collective::kAllgatherv, Collective::kAlltoallv,
                                        Collective::kAlltoallw};
  if (event.collective == Collective::kBarrier) return true;
  return event.received > 0 && std::ranges::find(kMaySkipRanks, event.collective) == kMaySkipRanks.end();
}

std::span<const Arrival> Until(std::span<const Arrival> arrivals, uint64_t ns) {
  return {arrivals.begin(), std::ranges::upper_bound(arrivals, ns, {}, &Arrival::ns)};
}

const Arrival* LastOfLowerRanks(std::span<const Arrival> arrivals, const Event& event, uint32_t member) {
  for (size_t i = arrivals.size(); i > 0 && arrivals[i - 1].ns > event.call_begin_ns; --i) {
    if (arrivals[i - 1].member < member) return &arrivals[i - 1];
  }
  return nullptr;
}

Cause CauseOfCollective(const Event& event, const format::Communicator& communicator,
                        const Arrivals& arrivals) {
  const format::MpiEvent& mpi = event.mpi;
  if (mpi.collective == Collective::kNeighbor) return {.state = Cause::State::kNeighborhood};
  if (mpi.number == format::kNoNumber) return kUnmatched;
  const WaitKind kind = KindOf(mpi.collective);
  const bool is_root = IsRoot(mpi, communicator);
  if (kind == WaitKind::kEarlyReduce && !is_root) return {};
  if (kind == WaitKind::kLateBroadcast) {
    if (is_root || mpi.peer == format::kIdleRoot) return {};
    const Arrival* root = arrivals.Root(CollectiveId(communicator, mpi.number, Party::kRoot));
    if (root == nullptr) return kUnmatched;
    return {.kind = kind, .arrival = NeedsAll(mpi) || root->ns <= event.time_ns ? root : nullptr};
  }

  // A member that is missing may have been the last.
  std::span<const Arrival> members =
      arrivals.Members(CollectiveId(communicator, mpi.number, Party::kOtherGroup));
  const uint32_t remote_size = communicator.remote_group.size();
  if (members.size() != (remote_size > 0 ? remote_size : communicator.group.size())) return kUnmatched;
  if (kind == WaitKind::kEarlyScan) {
    return {.kind = kind,
            .arrival = LastOfLowerRanks(Until(members, event.time_ns), event, communicator.rank)};
  }
  if (!NeedsAll(mpi)) members = Until(members, event.time_ns);
  return {.kind = kind, .arrival = members.empty() ? nullptr : &members.back()};
}

}  // namespace

bool Completes(const Event& event) {
  switch (event.kind) {
    case EventKind::kSend:
    case EventKind::kCollective:
      return event.mpi.request == 0;
    case EventKind::kSendDone:
    case EventKind::kReceive:
    case EventKind::kProbe:
    case EventKind::kCollectiveDone:
      return true;
    default:
      return false;
  }
}

Cause FindCause(const Event& event, const TracedProcess& process, const Arrivals& arrivals) {
  const format::MpiEvent& mpi = event.mpi;
  if (format::IsCollective(event.kind)) {
    return CauseOfCollective(event, process.summary().communicators[mpi.communicator], arrivals);
  }
  const std::optional<OperationId> channel = ChannelOf(event, process.summary());
  if (!channel) return kUnmatched;
  if (event.kind == EventKind::kSend || event.kind == EventKind::kSendDone) {
    const Arrival* posting = arrivals.Posting(MessageId(*channel, mpi.number));
    if (posting == nullptr) return kUnmatched;
    // A send that has ended first was buffered.
    return {.kind = WaitKind::kLateReceiver, .arrival = posting->ns <= event.time_ns ? posting : nullptr};
  }
  const uint64_t number = event.kind == EventKind::kProbe ? arrivals.NumberOfProbed(*channel, event)
                                                          : arrivals.NumberOf(process.index, mpi);
  const Arrival* send = arrivals.Send(MessageId(*channel, number));
  return send == nullptr ? kUnmatched : Cause{.kind = WaitKind::kLateSender, .arrival = send};
}

}  // namespace flip::analysis
