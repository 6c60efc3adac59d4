#include "runtime/services/mpi/wrappers/operations.h"

#include <new>
#include <utility>

#include "runtime/services/mpi/wrappers/communicators.h"
#include "runtime/services/mpi/wrappers/transfers.h"

namespace flip::mpi {
namespace {

using format::EventKind;
using format::kNoNumber;
using Kind = Operation::Kind;

// Persistent collectives may be started in any order, so they are numbered apart, by the order of their
// making.
constexpr uint64_t kPersistentCollective = uint64_t{1} << 63;

// An operation that has begun. It holds a reference to its communicator.
struct Pending {
  Kind kind;
  TracedCommunicator* communicator;
  format::MpiEvent event;
  Arrival arrival = Arrival::kInStatus;
  bool is_persistent = false;
  bool is_active = false;
  Moment birth = 0;
  Pending* older = nullptr;
};

// A handle may stand for several at once: requests that are complete from the start share one, and another
// thread can get a handle before the hook of the call that freed it has finished.
class PendingByHandle {
 public:
  void Add(Key key, const Pending& pending) {
    void* memory = spare_ != nullptr ? std::exchange(spare_, spare_->older) : std::malloc(sizeof(Pending));
    if (memory == nullptr) return;
    auto* added = new (memory) Pending(pending);
    added->birth = NextMoment();
    added->older = Find(key, added->birth);
    if (newest_.Set(key, added)) {
      ++added->communicator->references;
    } else {
      added->older = std::exchange(spare_, added);
    }
  }

  // The newest one that existed at `moment`.
  [[nodiscard]] Pending* Find(Key key, Moment moment) const {
    Pending* const* newest = newest_.Find(key);
    Pending* pending = newest != nullptr ? *newest : nullptr;
    while (pending != nullptr && pending->birth > moment) pending = pending->older;
    return pending;
  }

  void Remove(Key key, Pending* pending) {
    Pending** newest = newest_.Find(key);
    Pending** link = newest;
    while (*link != pending) link = &(*link)->older;
    *link = pending->older;
    if (*newest == nullptr) newest_.Erase(key);
    Release(pending->communicator);
    pending->older = std::exchange(spare_, pending);
  }

  template <typename Visit>
  void ForEach(Visit visit) const {
    newest_.ForEach([&](Pending* newest) {
      for (Pending* pending = newest; pending != nullptr; pending = pending->older) visit(*pending);
    });
  }

 private:
  HandleMap<Pending*> newest_;
  Pending* spare_ = nullptr;
};

// These and the functions that use them are under a Guard.
constinit PendingByHandle pending_requests;
constinit PendingByHandle claimed_messages;
constinit uint64_t posted_requests = 0;
constinit uint64_t posted_receives = 0;

bool IsReceive(const Pending& pending) {
  return pending.kind == Kind::kReceive || pending.kind == Kind::kMatchedReceive;
}
bool HasWildcard(const format::MpiEvent& event) {
  return event.peer == format::kNoRank || event.tag == format::kAnyTag;
}

uint64_t NextNumber(HandleMap<uint64_t>& channels, const format::MpiEvent& event) {
  uint64_t* count = HasWildcard(event) ? nullptr : ChannelCount(channels, event.peer, event.tag);
  return count != nullptr ? ++*count : kNoNumber;
}

int32_t RootOf(const Operation& operation) {
  if (!operation.has_root) return format::kNoRank;
  if (operation.peer == MPI_ROOT) return format::kOwnRoot;
  return operation.peer == MPI_PROC_NULL ? format::kIdleRoot : operation.peer;
}

format::MpiEvent EventOf(const Operation& operation, const Transfer& transfer) {
  if (operation.kind == Kind::kCollective) {
    return {.peer = RootOf(operation),
            .collective = operation.collective,
            .sent = transfer.sent,
            .received = transfer.received};
  }
  return {.peer = operation.peer == MPI_ANY_SOURCE ? format::kNoRank : operation.peer,
          .tag = operation.tag == MPI_ANY_TAG ? format::kAnyTag : operation.tag,
          .sent = operation.kind == Kind::kSend ? transfer.sent : 0,
          .received =
              operation.kind == Kind::kSend || transfer.received == kWholeMessage ? 0 : transfer.received};
}

// Calls `use(Pending&)` unless the operation moves nothing or cannot be traced.
template <typename Use>
void WithPending(const Call& call, const Operation& operation, const Transfer& transfer, Use use) {
  if (operation.kind == Kind::kMatchedReceive) {
    Pending* claimed = claimed_messages.Find(operation.message, call.start);
    if (claimed == nullptr) return;
    use(*claimed);
    return claimed_messages.Remove(operation.message, claimed);
  }
  if (operation.kind != Kind::kCollective && operation.peer == MPI_PROC_NULL) return;
  Pending pending{operation.kind, FindCommunicator(operation.communicator), EventOf(operation, transfer)};
  if (pending.communicator != nullptr) use(pending);
}

// MPI matches in the order of posting, so that is when an operation gets its number.
void Number(Pending& pending) {
  format::MpiEvent& event = pending.event;
  TracedCommunicator& communicator = *pending.communicator;
  if (pending.kind == Kind::kSend) {
    event.number = NextNumber(communicator.sends, event);
  } else if (pending.kind == Kind::kReceive) {
    event.number = NextNumber(communicator.receives, event);
    event.order = ++posted_receives;
  } else if (pending.kind == Kind::kCollective) {
    event.number = pending.is_persistent ? event.number + 1 : ++communicator.collectives;
  }
}

// The receives that were posted after a cancelled one move up.
void TakeBackNumber(Pending& cancelled) {
  const uint64_t number = std::exchange(cancelled.event.number, kNoNumber);
  if (number == kNoNumber) return;
  const format::MpiEvent& event = cancelled.event;
  uint64_t& count = *ChannelCount(cancelled.communicator->receives, event.peer, event.tag);
  if (count-- == number) return;
  pending_requests.ForEach([&](Pending& other) {
    if (other.is_active && IsReceive(other) && other.communicator == cancelled.communicator &&
        other.event.peer == event.peer && other.event.tag == event.tag && other.event.number > number) {
      --other.event.number;
    }
  });
}

format::MpiEvent Received(const Pending& pending, const MPI_Status& status) {
  format::MpiEvent event = pending.event;
  if (pending.arrival != Arrival::kInStatus) return event;
  event.received = Arrived(ReceivesMatched(), status).received;
  if (HasWildcard(event)) {
    event.peer = status.MPI_SOURCE;
    event.tag = status.MPI_TAG;
    event.number = NextNumber(pending.communicator->receives, event);
  }
  return event;
}

void Post(const TraceWork& work, Pending& pending) {
  Number(pending);
  pending.is_active = true;
  pending.event.request = ++posted_requests;
  format::MpiEvent event = pending.event;
  EventKind kind = pending.kind == Kind::kSend ? EventKind::kSend : EventKind::kCollective;
  if (IsReceive(pending)) {
    kind = EventKind::kReceivePosted;
    event.number = kNoNumber;  // A cancellation may yet change it.
  }
  AddEvent(work.begin(), kind, *pending.communicator, event);
}

void Complete(const TraceWork& work, Pending& pending, const MPI_Status& status) {
  pending.is_active = false;
  if (!IsReceive(pending)) {
    const EventKind kind = pending.kind == Kind::kSend ? EventKind::kSendDone : EventKind::kCollectiveDone;
    AddEvent(work.begin(), kind, *pending.communicator, pending.event);
  } else if (pending.arrival == Arrival::kInStatus && IsCancelled(status)) {
    TakeBackNumber(pending);
    AddEvent(work.begin(), EventKind::kCancelled, *pending.communicator, pending.event);
  } else {
    AddEvent(work.begin(), EventKind::kReceive, *pending.communicator, Received(pending, status));
  }
}

Pending* FindNumberedReceive(MPI_Request request) {
  Pending* pending = pending_requests.Find(KeyOf(request), Now());
  const bool is_one = pending != nullptr && pending->is_active && pending->kind == Kind::kReceive &&
                      pending->arrival == Arrival::kInStatus && pending->event.number != kNoNumber;
  return is_one ? pending : nullptr;
}

format::MpiEvent ProbedEvent(const MPI_Status& status) {
  return {.peer = status.MPI_SOURCE,
          .tag = status.MPI_TAG,
          .received = Arrived(ReceivesMatched(), status).received};
}

}  // namespace

void TraceBlocking(const Call& call, const Operation& operation, const Transfer& transfer,
                   const MPI_Status* status) {
  const TraceWork work;
  const Guard guard;
  WithPending(call, operation, transfer, [&](Pending& pending) {
    Number(pending);
    if (IsReceive(pending)) return Complete(work, pending, *status);
    AddEvent(work.begin(), pending.kind == Kind::kSend ? EventKind::kSend : EventKind::kCollective,
             *pending.communicator, pending.event);
  });
}

void TracePosted(const Call& call, const Operation& operation, const Transfer& transfer, MPI_Request request,
                 Arrival arrival) {
  const TraceWork work;
  const Guard guard;
  WithPending(call, operation, transfer, [&](Pending& pending) {
    pending.arrival = arrival;
    Post(work, pending);
    pending_requests.Add(KeyOf(request), pending);
  });
}

void TraceDefined(const Call& call, const Operation& operation, const Transfer& transfer, MPI_Request request,
                  Arrival arrival) {
  const TraceWork work(TraceWork::kRare);
  const Guard guard;
  WithPending(call, operation, transfer, [&](Pending& pending) {
    pending.arrival = arrival;
    pending.is_persistent = true;
    if (pending.kind == Kind::kCollective)
      pending.event.number = kPersistentCollective | ++pending.communicator->persistent_collectives << 32;
    pending_requests.Add(KeyOf(request), pending);
  });
}

void TraceStart(MPI_Request old_handle, MPI_Request request) {
  const TraceWork work;
  const Guard guard;
  Pending* pending = pending_requests.Find(KeyOf(old_handle), Now());
  if (pending == nullptr || !pending->is_persistent) return;
  Post(work, *pending);
  if (request == old_handle) return;
  pending_requests.Add(KeyOf(request), *pending);
  pending_requests.Remove(KeyOf(old_handle), pending);
}

void TraceCompletion(Moment call_start, MPI_Request request, const MPI_Status& status) {
  const TraceWork work;
  const Guard guard;
  Pending* pending = pending_requests.Find(KeyOf(request), call_start);
  if (pending == nullptr || !pending->is_active) return;
  Complete(work, *pending, status);
  if (!pending->is_persistent) pending_requests.Remove(KeyOf(request), pending);
}

void TraceFree(MPI_Request request) {
  const TraceWork work;
  const Guard guard;
  Pending* pending = pending_requests.Find(KeyOf(request), Now());
  if (pending == nullptr) return;
  // Nothing more will be heard of it, and readers expect each send to end.
  if (pending->is_active && pending->kind == Kind::kSend)
    AddEvent(work.begin(), EventKind::kSendDone, *pending->communicator, pending->event);
  pending_requests.Remove(KeyOf(request), pending);
}

// Asked at once, since the program may receive more before it completes the request, or never complete it.
void TraceCancel(MPI_Request request) {
  const TraceWork work(TraceWork::kRare);
  if (const Guard guard; FindNumberedReceive(request) == nullptr) return;
  int is_complete = 0;
  MPI_Status status{};
  PMPI_Request_get_status(request, &is_complete, &status);
  if (is_complete == 0 || !IsCancelled(status)) return;
  const Guard guard;
  if (Pending* pending = FindNumberedReceive(request)) TakeBackNumber(*pending);
}

void TraceProbe(MPI_Comm communicator, const MPI_Status& status) {
  if (status.MPI_SOURCE == MPI_PROC_NULL) return;
  const TraceWork work;
  const Guard guard;
  TracedCommunicator* traced = FindCommunicator(communicator);
  if (traced == nullptr) return;
  format::MpiEvent event = ProbedEvent(status);
  if (const uint64_t* count = ChannelCount(traced->receives, event.peer, event.tag))
    event.number = *count + 1;
  AddEvent(work.begin(), EventKind::kProbe, *traced, event);
}

void TraceClaim(MPI_Comm communicator, MPI_Message message, const MPI_Status& status, bool has_blocked) {
  if (message == MPI_MESSAGE_NO_PROC || status.MPI_SOURCE == MPI_PROC_NULL) return;
  const TraceWork work;
  const Guard guard;
  Pending pending{Kind::kReceive, FindCommunicator(communicator), ProbedEvent(status)};
  if (pending.communicator == nullptr) return;
  Number(pending);
  pending.kind = Kind::kMatchedReceive;
  if (has_blocked) AddEvent(work.begin(), EventKind::kProbe, *pending.communicator, pending.event);
  claimed_messages.Add(KeyOf(message), pending);
}

}  // namespace flip::mpi
