#include "runtime/services/mpi/wrappers/requests.h"

#include <array>

#include "runtime/services/mpi/wrappers/operations.h"
#include "runtime/services/mpi/wrappers/transfers.h"

namespace flip::mpi {
namespace {

struct Request {
  Transfer transfer;
  Moment birth;
  int function;  // That of the receive in progress.
  Arrival arrival;
  bool is_persistent;
  bool is_awaited;
};

// A receive whose handle was reused before the thread that completed it could look it up.
struct Displaced {
  Key key;
  Moment moment;
  Request request;
};

// All under a Guard.
constinit HandleMap<Request> requests;
constinit std::array<Displaced, 256> latest_displaced{};
constinit size_t displacements = 0;

void SetAwaited(Request& request, bool is_awaited) {
  const size_t others = awaited_requests.load(std::memory_order_relaxed) - request.is_awaited;
  awaited_requests.store(others + is_awaited, std::memory_order_relaxed);
  request.is_awaited = is_awaited;
}

void Displace(Key key) {
  Request* old = requests.Find(key);
  if (old == nullptr) return;
  if (old->is_awaited)
    latest_displaced[displacements++ % latest_displaced.size()] = {key, NextMoment(), *old};
  SetAwaited(*old, false);
  requests.Erase(key);
}

// The receive that had this handle at `moment`, if any. It is awaited no longer.
Request Take(Key key, Moment moment) {
  if (Request* found = requests.Find(key); found != nullptr && found->birth <= moment) {
    const Request request = *found;
    SetAwaited(*found, false);
    if (!request.is_persistent) requests.Erase(key);
    return request;
  }
  for (size_t age = 1; age <= displacements && age <= latest_displaced.size(); ++age) {
    const Displaced& displaced = latest_displaced[(displacements - age) % latest_displaced.size()];
    if (displaced.moment <= moment) break;
    if (displaced.key == key && displaced.request.birth <= moment) return displaced.request;
  }
  return {};
}

}  // namespace

void NoteRequest(MPI_Request request) {
  const Guard guard;
  Displace(KeyOf(request));
}

void PostRequest(const Call& call, MPI_Request request, const Transfer& transfer, Arrival arrival) {
  if (!Recording()) return NoteRequest(request);
  // Requests that are complete from the start may share one handle.
  if (arrival == Arrival::kAsPosted || transfer.received == 0) {
    NoteRequest(request);
    return Book(call.function, transfer);
  }
  const Guard guard;
  Displace(KeyOf(request));
  Request awaited{transfer, NextMoment(), call.function, arrival, false, false};
  SetAwaited(awaited, true);
  if (!requests.Set(KeyOf(request), awaited)) SetAwaited(awaited, false);
}

void DefineRequest(MPI_Request request, const Transfer& transfer, Arrival arrival) {
  const Guard guard;
  Displace(KeyOf(request));
  requests.Set(KeyOf(request), {transfer, NextMoment(), 0, arrival, true, false});
}

void StartRequest(int function, MPI_Request old_handle, MPI_Request request) {
  if (tracer != nullptr) TraceStart(old_handle, request);
  Request started;
  {
    const Guard guard;
    Request* found = requests.Find(KeyOf(old_handle));
    if (found == nullptr || !found->is_persistent) return;
    found->function = function;
    SetAwaited(*found, found->arrival == Arrival::kInStatus && Recording());
    started = *found;
    if (request != old_handle) {
      requests.Erase(KeyOf(old_handle));
      Displace(KeyOf(request));
      requests.Set(KeyOf(request), started);
    }
  }
  if (started.arrival == Arrival::kAsPosted && Recording()) Book(function, started.transfer);
}

[[gnu::noinline]] void CompleteRequest(Moment call_start, MPI_Request request, const MPI_Status& status) {
  if (request == MPI_REQUEST_NULL) return;
  if (tracer != nullptr) TraceCompletion(call_start, request, status);
  Request taken;
  {
    const Guard guard;
    taken = Take(KeyOf(request), call_start);
  }
  if (!taken.is_awaited) return;
  // A file's status leaves that flag unset.
  const bool is_cancelled = taken.transfer.received == kWholeMessage && IsCancelled(status);
  Book(taken.function, is_cancelled ? Transfer{} : Arrived(taken.transfer, status));
}

void ForgetRequest(MPI_Request request) {
  if (tracer != nullptr) TraceFree(request);
  const Guard guard;
  if (Request* found = requests.Find(KeyOf(request))) {
    if (found->is_awaited) BookUnknownSize();
    SetAwaited(*found, false);
  }
  requests.Erase(KeyOf(request));
}

}  // namespace flip::mpi
