// Makes every kind of MPI call on three ranks, with sizes that test_mpi.py knows.

#include <mpi.h>
#include <stdio.h>

#include "common.h"

enum { kRanks = 3, kMany = 100 };

static int rank, next, previous;
static int out[1000], in[1000];
static long checksum;

static void digest(void) {
  for (int i = 0; i < 1000; ++i) checksum = (checksum * 31 + in[i]) % 1000003;
}

// Every receive has room for more than arrives.
TRACED void point_to_point(void) {
  MPI_Request requests[2 * kMany];
  MPI_Status status;
  MPI_Irecv(in, 500, MPI_INT, previous, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Send(out, 10, MPI_INT, next, 0, MPI_COMM_WORLD);
  MPI_Send(out, 10, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  MPI_Sendrecv(out, 3, MPI_INT, next, 1, in + 10, 500, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &status);
  checksum += status.MPI_SOURCE;
  MPI_Sendrecv_replace(in, 5, MPI_INT, next, 2, previous, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

  for (int i = 0; i < kMany; ++i)
    MPI_Irecv(in + 5 * i, 5, MPI_INT, previous, 3, MPI_COMM_WORLD, &requests[i]);
  for (int i = 0; i < kMany; ++i)
    MPI_Isend(out + i, 1, MPI_INT, next, 3, MPI_COMM_WORLD, &requests[kMany + i]);
  MPI_Waitall(2 * kMany, requests, MPI_STATUSES_IGNORE);
  digest();

  MPI_Message message;
  MPI_Issend(out, 7, MPI_INT, next, 4, MPI_COMM_WORLD, &requests[0]);
  MPI_Mprobe(previous, 4, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
  MPI_Mrecv(in, 500, MPI_INT, &message, MPI_STATUS_IGNORE);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

  MPI_Irecv(in, 500, MPI_INT, previous, 99, MPI_COMM_WORLD, &requests[0]);
  MPI_Cancel(&requests[0]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

  MPI_Recv_init(in, 500, MPI_INT, previous, 5, MPI_COMM_WORLD, &requests[0]);
  MPI_Send_init(out, 6, MPI_INT, next, 5, MPI_COMM_WORLD, &requests[1]);
  for (int i = 0; i < 4; ++i) {
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
  digest();
}

// A rank talks to itself here, so that no loop spins for long.
TRACED void polling(void) {
  long tests = 0, testanys = 0, testalls = 0, testsomes = 0;
  for (int round = 0; round < 6 * 3; ++round) {
    // Lists of one, a few and many requests take different ways through FLIP.
    const int way = round / 3, count = (int[]){1, 2, 9}[round % 3];
    MPI_Request requests[9];
    MPI_Request* last = &requests[count - 1];
    int done = 0, index[9];
    for (int i = 0; i < count; ++i) requests[i] = MPI_REQUEST_NULL;
    MPI_Irecv(in, 500, MPI_INT, 0, 0, MPI_COMM_SELF, last);
    for (int i = 0; round == 0 && i < 200000; ++i, ++tests) MPI_Test(last, &done, MPI_STATUS_IGNORE);
    for (int poll = 0; !done; ++poll) {
      if (poll == (way < 4 ? 1 : 0)) MPI_Ssend(out, 2, MPI_INT, 0, 0, MPI_COMM_SELF);
      if (way == 0) ++tests, MPI_Test(last, &done, MPI_STATUS_IGNORE);
      if (way == 1) ++testanys, MPI_Testany(count, requests, index, &done, MPI_STATUS_IGNORE);
      if (way == 2) ++testalls, MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE);
      if (way == 3) ++testsomes, MPI_Testsome(count, requests, &done, index, MPI_STATUSES_IGNORE);
      if (way == 4) done = MPI_Waitany(count, requests, index, MPI_STATUS_IGNORE) == MPI_SUCCESS;
      if (way == 5) MPI_Waitsome(count, requests, &done, index, MPI_STATUSES_IGNORE);
    }
  }
  tell("MPI_Test", tests);
  tell("MPI_Testany", testanys);
  tell("MPI_Testall", testalls);
  tell("MPI_Testsome", testsomes);
}

// What MPI must ignore is null or nonsense.
TRACED void collectives(void) {
  const int counts[kRanks] = {1, 2, 3}, starts[kRanks] = {0, 16, 32};
  const int own[kRanks] = {rank + 1, rank + 1, rank + 1};
  const MPI_Datatype types[kRanks] = {MPI_INT, MPI_INT, MPI_INT};
  const int root = rank == 0;
  MPI_Bcast(in, 8, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Gather(out, 2, MPI_INT, in, root ? 2 : 77, root ? MPI_INT : MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD);
  MPI_Gatherv(root ? MPI_IN_PLACE : out, root ? 77 : rank + 1, root ? MPI_DATATYPE_NULL : MPI_INT, in,
              root ? counts : NULL, root ? starts : NULL, MPI_INT, 0, MPI_COMM_WORLD);
  digest();
  MPI_Scatter(out, 4, MPI_INT, root ? MPI_IN_PLACE : in, root ? 77 : 4, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Scatterv(out, root ? counts : NULL, starts, MPI_INT, in, rank + 1, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 5, MPI_INT, MPI_COMM_WORLD);
  digest();
  MPI_Allgatherv(out, rank + 1, MPI_INT, in, counts, starts, MPI_INT, MPI_COMM_WORLD);
  MPI_Alltoall(out, 2, MPI_INT, in, 2, MPI_INT, MPI_COMM_WORLD);
  MPI_Alltoallv(out, counts, starts, MPI_INT, in, own, starts, MPI_INT, MPI_COMM_WORLD);
  MPI_Alltoallw(out, counts, starts, types, in, own, starts, types, MPI_COMM_WORLD);
  digest();
  MPI_Reduce(out, in, 9, MPI_INT, MPI_SUM, 1, MPI_COMM_WORLD);
  MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Exscan(out, in + 100, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  in[100] = 0;  // Undefined on rank 0.
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, in, 11, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  digest();

  MPI_Comm line;
  MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){kRanks}, (int[]){0}, 0, &line);
  MPI_Neighbor_alltoall(out, 3, MPI_INT, in, 3, MPI_INT, line);
  MPI_Neighbor_allgather(out, 2, MPI_INT, in + 10, 2, MPI_INT, line);
  MPI_Comm_free(&line);
  MPI_Cart_create(MPI_COMM_SELF, 1, (int[]){1}, (int[]){0}, 0, &line);
  MPI_Neighbor_allgather(out, 2, MPI_INT, in + 10, 2, MPI_INT, line);  // No neighbour exists.
  MPI_Comm_free(&line);
  digest();
}

// MPI hands out a freed handle again, with another meaning.
TRACED void reused_handles(void) {
  for (int round = 1; round <= 2; ++round) {
    MPI_Datatype block;
    MPI_Comm order;
    MPI_Request request;
    MPI_Type_contiguous(100 * round, MPI_INT, &block);
    MPI_Type_commit(&block);
    MPI_Comm_split(MPI_COMM_WORLD, 0, round == 1 ? rank : -rank, &order);
    const int place = round == 1 ? rank : kRanks - 1 - rank;
    MPI_Isend(out, 1, block, (place + 1) % kRanks, 0, order, &request);
    MPI_Recv(in, 1000, MPI_INT, MPI_ANY_SOURCE, 0, order, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Type_free(&block);
    MPI_Comm_free(&order);
    digest();
  }
}

// Ranks 0 and 1 face rank 2.
TRACED void two_groups(void) {
  MPI_Comm group, both;
  MPI_Comm_split(MPI_COMM_WORLD, rank / 2, 0, &group);
  MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, rank < 2 ? 2 : 0, 0, &both);
  MPI_Bcast(in, 100, MPI_INT, rank == 0 ? MPI_ROOT : rank == 1 ? MPI_PROC_NULL : 0, both);
  if (rank == 2) MPI_Ssend(out, 25, MPI_INT, 1, 0, both);
  if (rank == 1) MPI_Recv(in, 25, MPI_INT, 0, 0, both, MPI_STATUS_IGNORE);
  MPI_Comm_free(&both);
  MPI_Comm_free(&group);
  digest();
}

TRACED void one_sided(void) {
  int* memory;
  MPI_Win window;
  MPI_Win_allocate(400, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
  for (int i = 0; i < 100; ++i) memory[i] = i + rank;
  MPI_Win_fence(0, window);
  MPI_Put(out, 12, MPI_INT, next, 0, 12, MPI_INT, window);
  MPI_Get(in, 13, MPI_INT, next, 20, 13, MPI_INT, window);
  MPI_Accumulate(out, 2, MPI_INT, next, 40, 2, MPI_INT, MPI_SUM, window);
  MPI_Get_accumulate(NULL, 0, MPI_INT, in + 20, 3, MPI_INT, next, 50, 3, MPI_INT, MPI_NO_OP, window);
  MPI_Fetch_and_op(out, in + 30, MPI_INT, next, 60, MPI_SUM, window);
  MPI_Win_fence(0, window);
  checksum += memory[1] + memory[41];
  MPI_Win_free(&window);
  digest();
}

TRACED void files(void) {
  MPI_File file;
  MPI_Request request;
  MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_File_write_at_all(file, 80L * rank, out, 20, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_sync(file);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_File_read_at(file, 200, in, 500, MPI_INT, MPI_STATUS_IGNORE);  // The file ends after 10.
  MPI_File_iread_at(file, 0, in + 10, 30, MPI_INT, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  digest();
}

// Only this communicator returns its errors.
TRACED void errors(void) {
  MPI_Comm forgiving;
  MPI_Comm_dup(MPI_COMM_WORLD, &forgiving);
  MPI_Comm_set_errhandler(forgiving, MPI_ERRORS_RETURN);
  checksum += MPI_Send(out, 1, MPI_DATATYPE_NULL, next, 0, forgiving) != MPI_SUCCESS;
  checksum += MPI_Send(out, 1, MPI_INT, 1000, 0, forgiving) != MPI_SUCCESS;
  checksum += MPI_Bcast(in, 1, MPI_INT, 1000, forgiving) != MPI_SUCCESS;
  MPI_Comm_free(&forgiving);
}

int (*volatile through_a_pointer)(MPI_Comm) = MPI_Barrier;

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  next = (rank + 1) % kRanks;
  previous = (rank + kRanks - 1) % kRanks;
  for (int i = 0; i < 1000; ++i) out[i] = i * (rank + 1);
  point_to_point();
  polling();
  collectives();
  reused_handles();
  two_groups();
  one_sided();
  files();
  errors();
  through_a_pointer(MPI_COMM_WORLD);
#if MPI_VERSION >= 4
  MPI_Request request;
  MPI_Allreduce_init_c(out, in, 3, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  MPI_Waitany(1, &request, &next, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
#endif
  printf("rank %d has %ld\n", rank, checksum);
  return MPI_Finalize();
}
