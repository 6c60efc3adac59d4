// Programs poll with these calls, so one that completes nothing only copies the handles: no lock and no
// look-up.

#include <array>

#include "runtime/services/mpi/wrappers/requests.h"
#include "runtime/services/mpi/wrappers/special_calls.h"

namespace flip::mpi {
namespace {

constexpr int kMaxOnStack = 64;

// Left uninitialised. Null if there is no memory.
template <typename T>
class Scratch {
 public:
  explicit Scratch(int count)
      : data_(count <= kMaxOnStack ? local_.data() : static_cast<T*>(std::malloc(count * sizeof(T)))) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (data_ != local_.data()) std::free(data_);
  }

  [[nodiscard]] T* data() const { return data_; }

 private:
  std::array<T, kMaxOnStack> local_;
  T* data_;
};

// Calls `complete(statuses)` with room for `status_count` statuses, even if the program ignores them. If that
// succeeds, `list(book)` must call `book(request's index, status's index)` for each completed request.
template <typename Complete, typename List>
[[gnu::always_inline]] inline int Completing(int count, const MPI_Request* requests, int status_count,
                                             MPI_Status* statuses, Complete complete, List list) {
  if (awaited_requests.load(std::memory_order_relaxed) == 0 || requests == nullptr || count <= 0)
    return complete(statuses);
  const bool are_ignored = statuses == MPI_STATUSES_IGNORE;  // MPI_STATUS_IGNORE is the same.
  const Scratch<MPI_Request> handles(count);
  const Scratch<MPI_Status> own_statuses(are_ignored ? status_count : 0);
  if (handles.data() == nullptr || own_statuses.data() == nullptr) return complete(statuses);
  if (are_ignored) statuses = own_statuses.data();
  for (int i = 0; i < count; ++i) handles.data()[i] = requests[i];

  const Moment start = Now();
  const int result = complete(statuses);
  if (result == MPI_SUCCESS) {
    list([&](int request, int status) { CompleteRequest(start, handles.data()[request], statuses[status]); });
  }
  return result;
}

// `flag` is null for the calls that wait.
template <typename Complete>
[[gnu::always_inline]] inline int CompletingAll(int count, MPI_Request* requests, const int* flag,
                                                MPI_Status* statuses, Complete complete) {
  return Completing(count, requests, count, statuses, complete, [=](auto book) {
    if (flag != nullptr && *flag == 0) return;
    for (int i = 0; i < count; ++i) book(i, i);
  });
}

template <typename Complete>
[[gnu::always_inline]] inline int CompletingAny(int count, MPI_Request* requests, const int* index,
                                                MPI_Status* status, Complete complete) {
  return Completing(count, requests, 1, status, complete, [=](auto book) {
    if (*index >= 0 && *index < count) book(*index, 0);
  });
}

template <typename Complete>
[[gnu::always_inline]] inline int CompletingSome(int count, MPI_Request* requests, const int* done,
                                                 const int* indices, MPI_Status* statuses,
                                                 Complete complete) {
  static_assert(MPI_UNDEFINED < 0);
  return Completing(count, requests, count, statuses, complete, [=](auto book) {
    for (int i = 0; i < *done; ++i) book(indices[i], i);
  });
}

// Programs poll amid work that misses the cache, where every store counts. MPI gets a pointer into this, so
// the compiler stores each member once, and has no register to save.
template <int kMaxRequests>
struct Poll {
  [[nodiscard]] bool has_completed() const { return kMaxRequests == 1 ? *outcome > 0 : *outcome >= 0; }

  [[gnu::noinline]] int Book() const {
    CompleteRequest(start, handles[kMaxRequests == 1 ? 0 : *outcome], *status);
    return MPI_SUCCESS;
  }

  MPI_Status* status;
  const int* outcome;  // A flag or a count for one request, and an index for several.
  Moment start;
  std::array<MPI_Request, kMaxRequests> handles;
  MPI_Status own_status;
};

// For a call that completes one request at most. `count` is from 1 to kMaxRequests.
template <int kMaxRequests, typename Complete>
[[gnu::always_inline]] inline int Polling(int count, const MPI_Request* requests, const int* outcome,
                                          MPI_Status* status, Complete complete) {
  Poll<kMaxRequests> poll;
  if (status == MPI_STATUS_IGNORE) status = &poll.own_status;
  poll.status = status;
  poll.outcome = outcome;
  poll.start = Now();
  for (int i = 0; i < count; ++i) poll.handles[i] = requests[i];
  if (const int result = complete(status); result != MPI_SUCCESS) [[unlikely]] {
    return result;
  }
  if (poll.has_completed()) [[unlikely]] {
    return poll.Book();
  }
  return MPI_SUCCESS;
}

[[gnu::noinline]] int TestallOfMany(int count, MPI_Request* requests, int* flag, MPI_Status* statuses) {
  return CompletingAll(count, requests, flag, statuses,
                       [=](MPI_Status* used) { return PMPI_Testall(count, requests, flag, used); });
}

[[gnu::noinline]] int TestanyOfMany(int count, MPI_Request* requests, int* index, int* flag,
                                    MPI_Status* status) {
  return CompletingAny(count, requests, index, status,
                       [=](MPI_Status* used) { return PMPI_Testany(count, requests, index, flag, used); });
}

[[gnu::noinline]] int TestsomeOfMany(int count, MPI_Request* requests, int* done, int* indices,
                                     MPI_Status* statuses) {
  return CompletingSome(count, requests, done, indices, statuses, [=](MPI_Status* used) {
    return PMPI_Testsome(count, requests, done, indices, used);
  });
}

[[gnu::noinline]] int TestanyOfSeveral(int count, MPI_Request* requests, int* index, int* flag,
                                       MPI_Status* status) {
  constexpr int kFew = 8;  // As for a rank's neighbours.
  if (requests == nullptr || count < 1 || count > kFew) [[unlikely]] {
    return TestanyOfMany(count, requests, index, flag, status);
  }
  return Polling<kFew>(count, requests, index, status,
                       [=](MPI_Status* used) { return PMPI_Testany(count, requests, index, flag, used); });
}

}  // namespace

int Start(MPI_Request* request) {
  const MPI_Request before = request != nullptr ? *request : MPI_Request{};
  const int result = PMPI_Start(request);
  if (Call::Succeeded(result)) StartRequest(kStart, before, *request);
  return result;
}

int Startall(int count, MPI_Request* requests) {
  const Scratch<MPI_Request> before(count);
  if (requests == nullptr || before.data() == nullptr) return PMPI_Startall(count, requests);
  for (int i = 0; i < count; ++i) before.data()[i] = requests[i];
  const int result = PMPI_Startall(count, requests);
  for (int i = 0; i < count && Call::Succeeded(result); ++i)
    StartRequest(kStartall, before.data()[i], requests[i]);
  return result;
}

int Request_free(MPI_Request* request) {
  if (request != nullptr) ForgetRequest(*request);
  return PMPI_Request_free(request);
}

int Wait(MPI_Request* request, MPI_Status* status) {
  return CompletingAll(1, request, nullptr, status,
                       [=](MPI_Status* used) { return PMPI_Wait(request, used); });
}

int Test(MPI_Request* request, int* flag, MPI_Status* status) {
  if (request == nullptr) return PMPI_Test(request, flag, status);
  return Polling<1>(1, request, flag, status,
                    [=](MPI_Status* used) { return PMPI_Test(request, flag, used); });
}

int Waitall(int count, MPI_Request* requests, MPI_Status* statuses) {
  return CompletingAll(count, requests, nullptr, statuses,
                       [=](MPI_Status* used) { return PMPI_Waitall(count, requests, used); });
}

int Testall(int count, MPI_Request* requests, int* flag, MPI_Status* statuses) {
  if (count != 1 || requests == nullptr) return TestallOfMany(count, requests, flag, statuses);
  return Polling<1>(1, requests, flag, statuses,
                    [=](MPI_Status* used) { return PMPI_Testall(count, requests, flag, used); });
}

int Waitany(int count, MPI_Request* requests, int* index, MPI_Status* status) {
  return CompletingAny(count, requests, index, status,
                       [=](MPI_Status* used) { return PMPI_Waitany(count, requests, index, used); });
}

int Testany(int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status) {
  if (count != 1 || requests == nullptr) [[unlikely]] {
    return TestanyOfSeveral(count, requests, index, flag, status);
  }
  return Polling<1>(1, requests, flag, status,
                    [=](MPI_Status* used) { return PMPI_Testany(count, requests, index, flag, used); });
}

int Waitsome(int count, MPI_Request* requests, int* done, int* indices, MPI_Status* statuses) {
  return CompletingSome(count, requests, done, indices, statuses, [=](MPI_Status* used) {
    return PMPI_Waitsome(count, requests, done, indices, used);
  });
}

int Testsome(int count, MPI_Request* requests, int* done, int* indices, MPI_Status* statuses) {
  if (count != 1 || requests == nullptr) return TestsomeOfMany(count, requests, done, indices, statuses);
  return Polling<1>(1, requests, done, statuses,
                    [=](MPI_Status* used) { return PMPI_Testsome(count, requests, done, indices, used); });
}

}  // namespace flip::mpi
