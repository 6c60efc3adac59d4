// What libflip.so offers the wrappers while it traces. It does not depend on MPI.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "format/trace_events.h"
#include "format/trace_records.h"

namespace flip::mpi {

class Tracer {
 public:
  // The thread's budget pays for what lies between these. The others take the first one's result as `begin`.
  virtual uint64_t BeginWork(bool is_rare) = 0;
  virtual void EndWork(uint64_t begin, bool is_rare) = 0;

  // One thread at a time calls these three. The first counts the event as left out if it returns false;
  // only otherwise may the others follow.
  virtual bool TakesEvent(uint64_t begin) = 0;
  // Returns its index, unless there is no room.
  virtual std::optional<uint32_t> DefineCommunicator(const format::CommunicatorHeader& header,
                                                     std::span<const format::RankRun> runs) = 0;
  virtual void AddEvent(uint64_t begin, format::EventKind kind, const format::MpiEvent& event) = 0;

  virtual void Warn(const char* message) = 0;

  // Before and after MPI_Init. All ranks get the same answer. If it is yes, one ends the roll call once all
  // have had it.
  virtual void JoinRollCall() = 0;
  virtual bool DoAllRanksTrace(uint32_t ranks) = 0;
  virtual void EndRollCall() = 0;

  virtual uint64_t ClockNs() = 0;
  virtual int64_t EpochNs() = 0;
  virtual void AddOffset(const format::OffsetChunk& offset) = 0;

 protected:
  ~Tracer() = default;
};

}  // namespace flip::mpi
