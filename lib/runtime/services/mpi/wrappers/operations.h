// The trace's events for messages and collectives. Call these only when tracing, once MPI has succeeded.
// They number every operation, but record only those of timed calls.
#pragma once

#include "runtime/services/mpi/wrappers/requests.h"

namespace flip::mpi {

// One side of a message, or a rank's part in a collective.
struct Operation {
  enum class Kind : uint8_t { kSend, kReceive, kMatchedReceive, kCollective };

  Kind kind;
  MPI_Comm communicator{};
  int peer = 0;  // Or the root.
  int tag = 0;
  format::Collective collective{};
  bool has_root = false;
  Key message = 0;
};

inline Operation To(int rank, int tag, MPI_Comm communicator) {
  return {Operation::Kind::kSend, communicator, rank, tag};
}
inline Operation From(int rank, int tag, MPI_Comm communicator) {
  return {Operation::Kind::kReceive, communicator, rank, tag};
}
inline Operation Matched(Key message) {
  return {.kind = Operation::Kind::kMatchedReceive, .message = message};
}
inline Operation Among(format::Collective collective, MPI_Comm communicator) {
  return {Operation::Kind::kCollective, communicator, 0, 0, collective};
}
inline Operation Among(format::Collective collective, int root, MPI_Comm communicator) {
  return {Operation::Kind::kCollective, communicator, root, 0, collective, true};
}

// A receive needs `status`.
void TraceBlocking(const Call& call, const Operation& operation, const Transfer& transfer,
                   const MPI_Status* status = nullptr);
void TracePosted(const Call& call, const Operation& operation, const Transfer& transfer, MPI_Request request,
                 Arrival arrival);
void TraceDefined(const Call& call, const Operation& operation, const Transfer& transfer, MPI_Request request,
                  Arrival arrival);

// As in requests.h.
void TraceStart(MPI_Request old_handle, MPI_Request request);
void TraceCompletion(Moment call_start, MPI_Request request, const MPI_Status& status);
void TraceFree(MPI_Request request);
void TraceCancel(MPI_Request request);

void TraceProbe(MPI_Comm communicator, const MPI_Status& status);
// For a probe that takes the message out of the queue.
void TraceClaim(MPI_Comm communicator, MPI_Message message, const MPI_Status& status, bool has_blocked);

}  // namespace flip::mpi
