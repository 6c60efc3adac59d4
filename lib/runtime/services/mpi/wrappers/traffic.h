// The bytes that this process has moved, by function, size and peer.
#pragma once

#include <cstdint>

#include "format/record_sink.h"
#include "runtime/services/mpi/wrappers/interface.h"
#include "runtime/services/mpi/wrappers/objects.h"

namespace flip::mpi {

struct Transfer {
  uint64_t sent = 0;
  uint64_t received = 0;
  int peer = kNoPeer;  // The rank in MPI_COMM_WORLD that is sent to.
};

// For a call that does both.
inline Transfer operator+(const Transfer& sending, const Transfer& receiving) {
  return {sending.sent, receiving.received, sending.peer};
}

void StartTraffic(int ranks);
void Book(int function, const Transfer& transfer);
// For a transfer whose size MPI can no longer tell. Under a Guard.
void BookUnknownSize();

// On the snapshot thread.
void AddTrafficRecords(format::RecordSink& sink, SinceReset since_reset);

}  // namespace flip::mpi
