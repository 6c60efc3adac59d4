// Three ranks with planted waits. Each tells when it really arrived, since a busy machine stretches sleeps.

#include <mpi.h>

#include "common.h"

enum { kLateMs = 80, kLargeBytes = 1 << 22, kMostArrivals = 64 };
#define WORLD MPI_COMM_WORLD

static int rank;
static int value;
static int result;
static char large[kLargeBytes];
static MPI_Comm copy;
static MPI_Comm reversed;  // Ranks 2 and 0, in that order; rank 1 is alone in its own.
static MPI_Comm across;    // Between those two.

static struct {
  const char* name;
  long us;
} arrivals[kMostArrivals];
static int arrival_count;

// Even a rank that is early sleeps, as it is then unlikely to lose its core before the call.
static INLINED void arrive_after(const char* name, int ms) {
  usleep(1000 * (1 + ms));
  arrivals[arrival_count].name = name;
  arrivals[arrival_count++].us = clock_us(CLOCK_MONOTONIC);
}

#define ARRIVE(late_rank) arrive_after(__func__, rank == (late_rank) ? kLateMs : 0)

TRACED void late_sender(void) {
  ARRIVE(1);
  if (rank == 0) MPI_Recv(&value, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
}

TRACED void large_send(void) {
  ARRIVE(2);
  if (rank == 1) MPI_Send(large, kLargeBytes, MPI_BYTE, 2, 0, WORLD);
  if (rank == 2) MPI_Recv(large, kLargeBytes, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
}

TRACED void buffered_send(void) {
  ARRIVE(0);
  if (rank == 1) MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
  if (rank == 0) MPI_Recv(&value, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
}

TRACED void late_posting(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) MPI_Issend(&value, 1, MPI_INT, 2, 0, WORLD, &request);
  ARRIVE(2);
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
  arrive_after(__func__, rank * kLateMs / 2);
  if (rank != 0) MPI_Isend(&value, 1, MPI_INT, 0, 0, WORLD, &requests[0]);
  MPI_Waitall(2, requests, statuses);
}

TRACED void any_source(void) {
  ARRIVE(2);
  if (rank == 0) MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
  if (rank == 2) MPI_Send(&value, 1, MPI_INT, 0, 7, WORLD);
}

// The wildcard gets the first message, though it completes last.
TRACED void wildcard_first(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) MPI_Irecv(&result, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request);
  if (rank == 1) MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
  ARRIVE(1);
  if (rank == 0) MPI_Recv(&value, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// An early message that differs only in its communicator.
TRACED void copied_communicator(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 2) MPI_Isend(&result, 1, MPI_INT, 1, 5, copy, &request);
  ARRIVE(2);
  if (rank == 2) MPI_Send(&value, 1, MPI_INT, 1, 5, WORLD);
  if (rank == 1) {
    MPI_Recv(&value, 1, MPI_INT, 2, 5, WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(&value, 1, MPI_INT, 2, 5, copy, MPI_STATUS_IGNORE);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TRACED void probing(void) {
  ARRIVE(0);
  if (rank == 0) MPI_Send(&value, 1, MPI_INT, 1, 0, copy);
  if (rank == 1) {
    MPI_Probe(MPI_ANY_SOURCE, 0, copy, MPI_STATUS_IGNORE);
    MPI_Recv(&value, 1, MPI_INT, 0, 0, copy, MPI_STATUS_IGNORE);
  }
}

TRACED void persistent(void) {
  if (rank == 1) return;
  MPI_Request request;
  if (rank == 0) MPI_Recv_init(&value, 1, MPI_INT, 0, 0, reversed, &request);
  if (rank == 2) MPI_Send_init(&value, 1, MPI_INT, 1, 0, reversed, &request);
  ARRIVE(2);
  MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
}

// Rank 0 waits for a sender and a receiver at once, which must count once.
TRACED void exchange(void) {
  ARRIVE(1);
  if (rank == 2) return;
  MPI_Sendrecv(large, kLargeBytes / 2, MPI_BYTE, 1 - rank, 0, large + kLargeBytes / 2, kLargeBytes / 2,
               MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
}

TRACED void barrier(void) {
  ARRIVE(1);
  MPI_Barrier(WORLD);
}

TRACED void part_barrier(void) {
  ARRIVE(2);
  MPI_Barrier(reversed);
}

TRACED void allreduce(void) {
  ARRIVE(0);
  MPI_Allreduce(&value, &result, 1, MPI_INT, MPI_SUM, WORLD);
}

TRACED void started_allreduce(void) {
  MPI_Request request;
  if (rank == 2) ARRIVE(2);
  MPI_Iallreduce(&value, &result, 1, MPI_INT, MPI_SUM, WORLD, &request);
  if (rank != 2) arrive_after(__func__, kLateMs / 4);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TRACED void reduce(void) {
  ARRIVE(2);
  MPI_Reduce(&value, &result, 1, MPI_INT, MPI_SUM, 1, WORLD);
}

TRACED void broadcast(void) {
  ARRIVE(1);
  MPI_Bcast(&value, 1, MPI_INT, 1, WORLD);
}

TRACED void broadcast_across(void) {
  ARRIVE(0);
  MPI_Bcast(&value, 1, MPI_INT, rank == 0 ? MPI_ROOT : rank == 2 ? MPI_PROC_NULL : 1, across);
}

TRACED void scan(void) {
  ARRIVE(1);
  MPI_Scan(&value, &result, 1, MPI_INT, MPI_SUM, WORLD);
}

TRACED void line_up(void) { MPI_Barrier(WORLD); }

TRACED void planted(void) {
  MPI_Comm_dup(WORLD, &copy);
  MPI_Comm_split(WORLD, rank % 2, -rank, &reversed);
  MPI_Intercomm_create(reversed, 0, WORLD, rank == 1 ? 2 : 1, 9, &across);
  void (*const cases[])(void) = {
      late_sender, large_send,     buffered_send,       late_posting, two_senders,
      any_source,  wildcard_first, copied_communicator, probing,      persistent,
      exchange,    barrier,        part_barrier,        allreduce,    started_allreduce,
      reduce,      broadcast,      broadcast_across,    scan};
  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; ++i) {
    line_up();
    cases[i]();
  }
  for (int i = 0; i < arrival_count; ++i) {
    dprintf(STDERR_FILENO, "fact %s.%d %ld\n", arrivals[i].name, rank, arrivals[i].us);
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
