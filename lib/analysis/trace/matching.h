// Names for messages and collectives that every rank works out alike, from its own events alone.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "format/trace_reader.h"

namespace flip::analysis {

// A hash of 64 bits.
using OperationId = uint64_t;

// Tells a communicator from all others in the job.
std::pair<uint64_t, int32_t> IdentityOf(const format::Communicator& communicator);

// The messages from one rank to another with one communicator and tag, which arrive in order. `event` is
// about a send or a receive of this process. Empty if the message cannot be told from others.
std::optional<OperationId> ChannelOf(const format::Event& event, const format::TraceSummary& summary);
OperationId MessageId(OperationId channel, uint64_t number);

struct NumberedReceive {
  OperationId channel = 0;
  uint64_t order = 0;  // Both as in format::MpiEvent.
  uint64_t number = 0;
  uint64_t index = 0;  // For the caller to find the receive again.
};

// MPI gives a channel's messages to receives in the order of posting, but one with a wildcard is numbered
// only when it completes. This corrects the numbers, and leaves `receives` in another order.
void DealOutNumbers(std::span<NumberedReceive> receives);

// Those who take part in one collective operation.
enum class Party : uint8_t { kOwnGroup, kOtherGroup, kRoot };

// Unless the communicator has a remote group, kOtherGroup is the same as kOwnGroup.
OperationId CollectiveId(const format::Communicator& communicator, uint64_t number, Party party);

}  // namespace flip::analysis
