// The length of each message is unique on its channel, so a test can tell which one a receive has got.

#include <mpi.h>

#include "common.h"

enum { kRoom = 4096 };

static int rank;
static char out[kRoom];
static char in[8][kRoom];

static INLINED void send_bytes(int bytes, int to, int tag, MPI_Comm communicator) {
  MPI_Send(out, bytes, MPI_BYTE, to, tag, communicator);
}
static INLINED void receive(int from, int tag, MPI_Comm communicator) {
  MPI_Recv(in[7], kRoom, MPI_BYTE, from, tag, communicator, MPI_STATUS_IGNORE);
}
static INLINED void post(MPI_Request* requests, int index, int from, int tag) {
  MPI_Irecv(in[index], kRoom, MPI_BYTE, from, tag, MPI_COMM_WORLD, &requests[index]);
}

// Small sends are complete at once, and then share a handle.
TRACED void out_of_order(void) {
  MPI_Request requests[4];
  if (rank == 0) {
    for (int i = 0; i < 4; ++i) MPI_Isend(out, 10 + i, MPI_BYTE, 1, 1, MPI_COMM_WORLD, &requests[i]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  } else if (rank == 1) {
    post(requests, 0, MPI_ANY_SOURCE, 1);
    post(requests, 1, 0, 1);
    post(requests, 2, 0, MPI_ANY_TAG);
    post(requests, 3, 0, 1);
    for (int done = 0; !done;) {
      MPI_Test(&requests[3], &done, MPI_STATUS_IGNORE);
      usleep(100);
    }
    for (int i = 2; i >= 0; --i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  }
}

TRACED void cancelled(void) {
  MPI_Request requests[2];
  if (rank == 1) {
    post(requests, 0, 0, 2);
    post(requests, 1, 0, 2);
    MPI_Cancel(&requests[0]);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    send_bytes(20, 1, 2, MPI_COMM_WORLD);
    send_bytes(21, 1, 2, MPI_COMM_WORLD);
  } else if (rank == 1) {
    receive(0, 2, MPI_COMM_WORLD);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  }
}

TRACED void probed(void) {
  if (rank == 0) {
    for (int i = 0; i < 3; ++i) send_bytes(30 + i, 1, 3, MPI_COMM_WORLD);
  } else if (rank == 1) {
    MPI_Message message;
    MPI_Mprobe(MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Probe(0, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    receive(0, 3, MPI_COMM_WORLD);
    MPI_Mrecv(in[0], kRoom, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    for (int found = 0; !found;) MPI_Improbe(0, 3, MPI_COMM_WORLD, &found, &message, MPI_STATUS_IGNORE);
    MPI_Request request;
    MPI_Imrecv(in[0], kRoom, MPI_BYTE, &message, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

TRACED void persistent(void) {
  if (rank > 1) return;
  MPI_Request request;
  if (rank == 0) MPI_Send_init(out, 40, MPI_BYTE, 1, 4, MPI_COMM_WORLD, &request);
  if (rank == 1) MPI_Recv_init(in[0], kRoom, MPI_BYTE, 0, 4, MPI_COMM_WORLD, &request);
  for (int i = 0; i < 3; ++i) {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
}

// Rank 0 leaves out the first message, and rank 1 the second.
TRACED void with_pauses(void) {
  for (int i = 0; i < 3; ++i) {
    if (rank == i && rank < 2) MPI_Pcontrol(0);
    if (rank == 0) send_bytes(50 + i, 1, 5, MPI_COMM_WORLD);
    if (rank == 1) receive(0, 5, MPI_COMM_WORLD);
    MPI_Pcontrol(1);
  }
}

TRACED void ring(MPI_Comm communicator, int bytes) {
  int own;
  int size;
  MPI_Comm_rank(communicator, &own);
  MPI_Comm_size(communicator, &size);
  MPI_Sendrecv(out, bytes, MPI_BYTE, (own + 1) % size, 6, in[0], kRoom, MPI_BYTE, (own + size - 1) % size, 6,
               communicator, MPI_STATUS_IGNORE);
}

TRACED void communicators(void) {
  for (int i = 0; i < 2; ++i) {
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    ring(copy, 60 + i);
    MPI_Comm_free(&copy);
  }
  MPI_Comm half;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
  ring(half, 62);
  MPI_Bcast(out, 63, MPI_BYTE, 0, half);

  // The halves are (2, 0) and (1).
  MPI_Comm across;
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank == 1 ? 2 : 1, 7, &across);
  if (rank == 0) send_bytes(64, 0, 7, across);
  if (rank == 1) receive(1, 7, across);
  MPI_Bcast(out, 65, MPI_BYTE, rank == 0 ? MPI_ROOT : rank == 1 ? 1 : MPI_PROC_NULL, across);
}

TRACED void collectives(void) {
  MPI_Request request;
  MPI_Iallreduce(out, in[0], 3, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
  MPI_Reduce(out, in[1], 2, MPI_INT, MPI_MAX, 2, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  send_bytes(1, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

TRACED void everything(void) {
  out_of_order();
  cancelled();
  probed();
  persistent();
  with_pauses();
  communicators();
  collectives();
}

// The time of day is the same for all, whatever their monotonic clocks say.
TRACED void stamp(void) { tell(rank == 0 ? "stamp0_us" : "stamp1_us", clock_us(CLOCK_REALTIME)); }

TRACED void stamps(void) {
  for (int i = 0; i < 3; ++i) {
    usleep(100000);
    stamp();
  }
}

TRACED void chatter(void) {
  for (int i = 0; i < 30000; ++i) ring(MPI_COMM_SELF, i % kRoom);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[1], "everything") == 0) everything();
  if (strcmp(argv[1], "stamps") == 0) stamps();
  if (strcmp(argv[1], "chatter") == 0) chatter();
  ring(MPI_COMM_WORLD, 99);
  MPI_Finalize();
}
