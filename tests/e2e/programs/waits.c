// Three ranks with planted waits, for `flip run --trace`. A late rank holds back until the others are inside
// MPI, and each rank tells between which times its calls began, since a busy machine can delay it anywhere.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdbool.h>
#include <sys/mman.h>

#include "common.h"

enum { kLateMs = 80, kLargeBytes = 1 << 22, kMostCalls = 128 };
#define WORLD MPI_COMM_WORLD

static int rank;
static int value;
static int result;
static char large[kLargeBytes];
static MPI_Comm copy;
static MPI_Comm reversed;  // Ranks 2 and 0, in that order; rank 1 is alone in its own.
static MPI_Comm across;    // Between those two.

static struct {
  const char* scene;
  const char* name;
  long before_us;  // FLIP reads the call's begin between this and the next.
  long inside_us;
  long after_us;  // It has read the call's end by then.
} calls[kMostCalls];
static int call_count;
static long latest_us;
static const char* scene;      // The name of the running case, if there is one.
static int arrivals;           // How often this rank has passed arrive().
static volatile int* settled;  // By rank: its arrivals when it last entered a call that can wait.

static INLINED long note_time(void) {
  latest_us = clock_us(CLOCK_MONOTONIC);
  if (call_count > 0 && calls[call_count - 1].after_us == 0) calls[call_count - 1].after_us = latest_us;
  return latest_us;
}

static INLINED void note_call(const char* name, bool can_wait) {
  if (settled == NULL) return;
  const long before_us = latest_us;
  const long inside_us = note_time();
  REQUIRE(call_count < kMostCalls);
  if (scene != NULL) calls[call_count++] = (__typeof__(calls[0])){scene, name, before_us, inside_us, 0};
  if (can_wait) settled[rank] = arrivals;
}

// FLIP's wrapper calls the PMPI function, so one that is defined here runs within the call that FLIP times.
#define OBSERVE(name, can_wait, parameters, arguments)        \
  UNTRACED int PMPI_##name parameters {                       \
    static __typeof__(PMPI_##name)* real;                     \
    note_call(#name, can_wait);                               \
    if (real == NULL) real = dlsym(RTLD_NEXT, "PMPI_" #name); \
    const int error = real arguments;                         \
    latest_us = clock_us(CLOCK_MONOTONIC);                    \
    return error;                                             \
  }
#define SEND const void *out, int n, MPI_Datatype type, int peer, int tag, MPI_Comm comm
#define RECEIVE void *in, int n, MPI_Datatype type, int peer, int tag, MPI_Comm comm
#define REDUCE const void *out, void *in, int n, MPI_Datatype type, MPI_Op op

// clang-format off
OBSERVE(Isend, false, (SEND, MPI_Request* request), (out, n, type, peer, tag, comm, request))
OBSERVE(Issend, false, (SEND, MPI_Request* request), (out, n, type, peer, tag, comm, request))
OBSERVE(Irecv, false, (RECEIVE, MPI_Request* request), (in, n, type, peer, tag, comm, request))
OBSERVE(Start, false, (MPI_Request* request), (request))
OBSERVE(Iallreduce, false, (REDUCE, MPI_Comm comm, MPI_Request* request), (out, in, n, type, op, comm, request))
OBSERVE(Send, true, (SEND), (out, n, type, peer, tag, comm))
OBSERVE(Recv, true, (RECEIVE, MPI_Status* status), (in, n, type, peer, tag, comm, status))
OBSERVE(Sendrecv, true,
        (const void* out, int m, MPI_Datatype out_type, int to, int out_tag, RECEIVE, MPI_Status* status),
        (out, m, out_type, to, out_tag, in, n, type, peer, tag, comm, status))
OBSERVE(Probe, true, (int peer, int tag, MPI_Comm comm, MPI_Status* status), (peer, tag, comm, status))
OBSERVE(Wait, true, (MPI_Request* request, MPI_Status* status), (request, status))
OBSERVE(Waitall, true, (int n, MPI_Request requests[], MPI_Status statuses[]), (n, requests, statuses))
OBSERVE(Barrier, true, (MPI_Comm comm), (comm))
OBSERVE(Bcast, true, (void* in, int n, MPI_Datatype type, int root, MPI_Comm comm), (in, n, type, root, comm))
OBSERVE(Allreduce, true, (REDUCE, MPI_Comm comm), (out, in, n, type, op, comm))
OBSERVE(Reduce, true, (REDUCE, int root, MPI_Comm comm), (out, in, n, type, op, root, comm))
OBSERVE(Scan, true, (REDUCE, MPI_Comm comm), (out, in, n, type, op, comm))
// clang-format on

// Each rank passes it once in each case.
static INLINED void arrive(int late_rank) {
  ++arrivals;
  note_time();
  if (rank != late_rank) return;
  while (settled[(rank + 1) % 3] < arrivals || settled[(rank + 2) % 3] < arrivals) usleep(1000);
  usleep(1000 * kLateMs);
  note_time();
}

TRACED void late_sender(void) {
  arrive(1);
  if (rank == 0) MPI_Recv(&value, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
}

TRACED void large_send(void) {
  arrive(2);
  if (rank == 1) MPI_Send(large, kLargeBytes, MPI_BYTE, 2, 0, WORLD);
  if (rank == 2) MPI_Recv(large, kLargeBytes, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
}

TRACED void buffered_send(void) {
  arrive(0);
  if (rank == 1) MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
  if (rank == 0) MPI_Recv(&value, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
}

TRACED void late_posting(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) MPI_Issend(&value, 1, MPI_INT, 2, 0, WORLD, &request);
  arrive(2);
  if (rank == 2) {
    MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, &request);
    usleep(1000 * kLateMs / 4);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TRACED void two_senders(void) {
  MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Status statuses[2];
  if (rank == 0) {
    MPI_Irecv(&value, 1, MPI_INT, 2, 0, WORLD, &requests[0]);
    MPI_Irecv(&result, 1, MPI_INT, 1, 0, WORLD, &requests[1]);
  }
  if (rank == 1) usleep(1000 * kLateMs / 2);
  arrive(2);
  if (rank != 0) MPI_Isend(&value, 1, MPI_INT, 0, 0, WORLD, &requests[0]);
  MPI_Waitall(2, requests, statuses);
}

TRACED void any_source(void) {
  arrive(2);
  if (rank == 0) MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
  if (rank == 2) MPI_Send(&value, 1, MPI_INT, 0, 7, WORLD);
}

// The wildcard gets the first message, though it completes last.
TRACED void wildcard_first(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) MPI_Irecv(&result, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request);
  if (rank == 1) MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
  arrive(1);
  if (rank == 0) MPI_Recv(&value, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// An early message that differs only in its communicator.
TRACED void copied_communicator(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 2) MPI_Isend(&result, 1, MPI_INT, 1, 5, copy, &request);
  arrive(2);
  if (rank == 2) MPI_Send(&value, 1, MPI_INT, 1, 5, WORLD);
  if (rank == 1) {
    MPI_Recv(&value, 1, MPI_INT, 2, 5, WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(&value, 1, MPI_INT, 2, 5, copy, MPI_STATUS_IGNORE);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TRACED void probing(void) {
  arrive(0);
  if (rank == 0) MPI_Send(&value, 1, MPI_INT, 1, 0, copy);
  if (rank == 1) {
    MPI_Probe(MPI_ANY_SOURCE, 0, copy, MPI_STATUS_IGNORE);
    MPI_Recv(&value, 1, MPI_INT, 0, 0, copy, MPI_STATUS_IGNORE);
  }
}

TRACED void persistent(void) {
  MPI_Request request;
  if (rank == 0) MPI_Recv_init(&value, 1, MPI_INT, 0, 0, reversed, &request);
  if (rank == 2) MPI_Send_init(&value, 1, MPI_INT, 1, 0, reversed, &request);
  arrive(2);
  if (rank == 1) return;
  MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
}

// Rank 0 waits for a sender and a receiver at once, which must count once.
TRACED void exchange(void) {
  arrive(1);
  if (rank == 2) return;
  MPI_Sendrecv(large, kLargeBytes / 2, MPI_BYTE, 1 - rank, 0, large + kLargeBytes / 2, kLargeBytes / 2,
               MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
}

TRACED void barrier(void) {
  arrive(1);
  MPI_Barrier(WORLD);
}

TRACED void part_barrier(void) {
  arrive(2);
  MPI_Barrier(reversed);
}

TRACED void allreduce(void) {
  arrive(0);
  MPI_Allreduce(&value, &result, 1, MPI_INT, MPI_SUM, WORLD);
}

TRACED void started_allreduce(void) {
  MPI_Request request;
  if (rank == 2) arrive(2);
  MPI_Iallreduce(&value, &result, 1, MPI_INT, MPI_SUM, WORLD, &request);
  if (rank != 2) usleep(1000 * kLateMs / 4);
  if (rank != 2) arrive(2);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TRACED void reduce(void) {
  arrive(2);
  MPI_Reduce(&value, &result, 1, MPI_INT, MPI_SUM, 1, WORLD);
}

TRACED void broadcast(void) {
  arrive(1);
  MPI_Bcast(&value, 1, MPI_INT, 1, WORLD);
}

TRACED void broadcast_across(void) {
  arrive(0);
  MPI_Bcast(&value, 1, MPI_INT, rank == 0 ? MPI_ROOT : rank == 2 ? MPI_PROC_NULL : 1, across);
}

TRACED void scan(void) {
  arrive(1);
  MPI_Scan(&value, &result, 1, MPI_INT, MPI_SUM, WORLD);
}

TRACED void line_up(void) { MPI_Barrier(WORLD); }

#define NAMED(function) {#function, function}

TRACED void planted(void) {
  MPI_Comm_dup(WORLD, &copy);
  MPI_Comm_split(WORLD, rank % 2, -rank, &reversed);
  MPI_Intercomm_create(reversed, 0, WORLD, rank == 1 ? 2 : 1, 9, &across);
  const struct {
    const char* name;
    void (*run)(void);
  } cases[] = {NAMED(late_sender),
               NAMED(large_send),
               NAMED(buffered_send),
               NAMED(late_posting),
               NAMED(two_senders),
               NAMED(any_source),
               NAMED(wildcard_first),
               NAMED(copied_communicator),
               NAMED(probing),
               NAMED(persistent),
               NAMED(exchange),
               NAMED(barrier),
               NAMED(part_barrier),
               NAMED(allreduce),
               NAMED(started_allreduce),
               NAMED(reduce),
               NAMED(broadcast),
               NAMED(broadcast_across),
               NAMED(scan)};
  const int file = open("settled", O_RDWR | O_CREAT, 0600);
  REQUIRE(ftruncate(file, 3 * sizeof *settled) == 0);
  settled = mmap(NULL, 3 * sizeof *settled, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  for (int i = 0; i < (int)(sizeof cases / sizeof cases[0]); ++i) {
    line_up();
    scene = cases[i].name;
    cases[i].run();
    scene = NULL;
    note_time();
  }
  settled = NULL;
  if (rank == 0) unlink("settled");
  for (int i = 0; i < call_count; ++i) {
    dprintf(STDERR_FILENO, "call %s %d MPI_%s %ld %ld %ld\n", calls[i].scene, rank, calls[i].name,
            calls[i].before_us, calls[i].inside_us, calls[i].after_us);
  }
}

// One rank's messages to itself, whose receives complete out of order.
TRACED void many_messages(void) {
  // With one more, a buffer of an even size fills between the two of a pair.
  MPI_Sendrecv(&value, 1, MPI_INT, rank, 1, &result, 1, MPI_INT, rank, 1, WORLD, MPI_STATUS_IGNORE);
  for (long round = rounds_or(1); round > 0; --round) {
    MPI_Request request;
    int pair[2] = {0, 0};
    MPI_Irecv(&result, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request);
    MPI_Send(&value, 1, MPI_INT, rank, 0, WORLD);
    MPI_Sendrecv(large, 2, MPI_INT, rank, 0, pair, 2, MPI_INT, rank, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  if (argc > 1) {
    many_messages();
  } else {
    planted();
  }
  MPI_Finalize();
  return 0;
}
