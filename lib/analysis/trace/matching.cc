#include "analysis/trace/matching.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include "base/lists.h"

namespace flip::analysis {
namespace {

using format::EventKind;

// Not Abseil's hash, which differs from run to run: these ids are exported.
template <typename... Numbers>
OperationId Hash(Numbers... numbers) {
  const std::array<uint64_t, sizeof...(Numbers)> words = {static_cast<uint64_t>(numbers)...};
  return XXH64(words.data(), sizeof words, 0);
}

}  // namespace

std::pair<uint64_t, int32_t> IdentityOf(const format::Communicator& communicator) {
  const int32_t leader = communicator.group[0];
  if (communicator.remote_group.size() == 0) return {communicator.id, leader};
  return {communicator.id, std::min(leader, communicator.remote_group[0])};
}

std::optional<OperationId> ChannelOf(const format::Event& event, const format::TraceSummary& summary) {
  const format::Communicator& communicator = summary.communicators[event.mpi.communicator];
  int32_t sender = event.world_peer;
  int32_t receiver = communicator.group[communicator.rank];
  if (event.mpi.number == format::kNoNumber || sender < 0 || receiver < 0) return std::nullopt;
  if (event.kind == EventKind::kSend || event.kind == EventKind::kSendDone) std::swap(sender, receiver);
  return Hash(communicator.id, sender, receiver, event.mpi.tag);
}

OperationId MessageId(OperationId channel, uint64_t number) { return Hash(channel, number); }

void DealOutNumbers(std::span<NumberedReceive> receives) {
  std::ranges::sort(receives, {}, [](const NumberedReceive& r) { return std::tie(r.channel, r.number); });
  const std::vector<uint64_t> numbers = Transformed(receives, &NumberedReceive::number);
  std::ranges::sort(receives, {},
                    [](const NumberedReceive& r) { return std::tie(r.channel, r.order, r.number); });
  for (size_t i = 0; i < receives.size(); ++i) receives[i].number = numbers[i];
}

OperationId CollectiveId(const format::Communicator& communicator, uint64_t number, Party party) {
  const bool is_remote = party == Party::kOtherGroup && communicator.remote_group.size() > 0;
  const int32_t leader = is_remote ? communicator.remote_group[0] : communicator.group[0];
  if (party == Party::kRoot) return Hash(communicator.id, IdentityOf(communicator).second, number, party);
  return Hash(communicator.id, leader, number);
}

}  // namespace flip::analysis
