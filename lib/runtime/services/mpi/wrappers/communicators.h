// What a trace knows of each communicator: an id on which its ranks agree without a message, and how many
// messages and collectives it has seen. MPI is asked about one only when it is made.
#pragma once

#include <optional>

#include "runtime/services/mpi/wrappers/handle_map.h"
#include "runtime/services/mpi/wrappers/state.h"

namespace flip::mpi {

// Under a Guard.
struct TracedCommunicator {
  format::CommunicatorHeader header{};
  format::RankRun* runs = nullptr;
  uint64_t members_hash = 0;
  std::optional<uint32_t> index;  // In the trace, from its first event on.
  size_t references = 1;          // Its handle, and its requests.
  uint64_t collectives = 0;
  uint64_t persistent_collectives = 0;
  HandleMap<uint64_t> sends;     // By peer and tag.
  HandleMap<uint64_t> receives;  // The same.
  HandleMap<uint64_t> children;  // By their members.
};

// These four are for use under a Guard. The first gives null, and warns, for one that it has not seen made.
TracedCommunicator* FindCommunicator(MPI_Comm handle);
void Release(TracedCommunicator* communicator);
// The messages of a channel so far. Null, with a warning, if there are too many channels.
uint64_t* ChannelCount(HandleMap<uint64_t>& channels, int peer, int tag);
void AddEvent(uint64_t begin, format::EventKind kind, TracedCommunicator& communicator,
              format::MpiEvent event);

void TracePredefinedCommunicators();
// `parent` is MPI_COMM_NULL unless all members have made it from the same one.
void TraceNewCommunicator(MPI_Comm parent, MPI_Comm handle);
// The copy need not be usable yet.
void TraceCopiedCommunicator(MPI_Comm parent, MPI_Comm handle);

// Lives while MPI frees a communicator, which the callbacks of its attributes may still use.
class Retiring {
 public:
  explicit Retiring(const MPI_Comm* handle);
  Retiring(const Retiring&) = delete;
  Retiring& operator=(const Retiring&) = delete;
  ~Retiring();

 private:
  const MPI_Comm* handle_;
  Key key_ = 0;
  TracedCommunicator* communicator_ = nullptr;
};

// What the budget pays for.
class TraceWork {
 public:
  enum Frequency : bool { kUsual, kRare };

  explicit TraceWork(Frequency frequency = kUsual)
      : is_rare_(frequency), begin_(tracer->BeginWork(is_rare_)) {}
  TraceWork(const TraceWork&) = delete;
  TraceWork& operator=(const TraceWork&) = delete;
  ~TraceWork() { tracer->EndWork(begin_, is_rare_); }

  [[nodiscard]] uint64_t begin() const { return begin_; }

 private:
  bool is_rare_;
  uint64_t begin_;
};

}  // namespace flip::mpi
