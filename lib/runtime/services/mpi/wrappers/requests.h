// The requests whose bytes are booked later: receives when they complete, persistent ones when they start.
#pragma once

#include "runtime/services/mpi/wrappers/traffic.h"

namespace flip::mpi {

enum class Arrival : uint8_t { kAsPosted, kInStatus };

// Every new request passes through one of these three.
void NoteRequest(MPI_Request request);
void PostRequest(const Call& call, MPI_Request request, const Transfer& transfer, Arrival arrival);
void DefineRequest(MPI_Request request, const Transfer& transfer, Arrival arrival);

// Open MPI gives a send a new handle if it has not finished with the last start.
void StartRequest(int function, MPI_Request old_handle, MPI_Request request);
// `request` is the handle as it was at `call_start`.
void CompleteRequest(Moment call_start, MPI_Request request, const MPI_Status& status);
void ForgetRequest(MPI_Request request);

// A completion call that begins while it is 0 has nothing to book. A trace counts as one, for good.
inline constinit std::atomic<size_t> awaited_requests = 0;

}  // namespace flip::mpi
