// Two ranks in MPI's rarer corners. The first argument names the case.
#include <mpi.h>

#include "common.h"

static int rank;

// The only real neighbour comes after `gaps` that are MPI_PROC_NULL, and one more follows.
static void exchange_in_graph(int gaps) {
  enum { kMost = 100 };
  int sides[kMost], counts[kMost], places[kMost];
  static char out[kMost * 10], in[kMost * 10];
  for (int i = 0; i < kMost; ++i) {
    sides[i] = i == gaps ? 1 - rank : MPI_PROC_NULL;
    counts[i] = i == gaps ? 7 : 10;
    places[i] = 10 * i;
  }
  MPI_Comm graph;
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, gaps + 2, sides, MPI_UNWEIGHTED, gaps + 2, sides,
                                 MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph);
  MPI_Neighbor_alltoall(out, 10, MPI_CHAR, in, 10, MPI_CHAR, graph);
  MPI_Neighbor_allgather(out, 3, MPI_CHAR, in, 3, MPI_CHAR, graph);
  MPI_Neighbor_alltoallv(out, counts, places, MPI_CHAR, in, counts, places, MPI_CHAR, graph);
  MPI_Comm_free(&graph);
}

static void small_graph(void) { exchange_in_graph(1); }
static void large_graph(void) { exchange_in_graph(80); }

static void freed_requests(void) {
  static int out, in, late;
  MPI_Request request;
  MPI_Irecv(&late, 1, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD, &request);
  MPI_Request_free(&request);
  MPI_Send(&out, 1, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD);
  MPI_Isend(&out, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &request);
  MPI_Request_free(&request);
  MPI_Recv(&in, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

TRACED void send_first(void) { MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD); }
TRACED void send_second(void) { MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD); }

// The open receive takes the first message, so the probe waits for the second.
static void probe_behind_wildcard(void) {
  int first, second;
  MPI_Request request;
  if (rank == 0) MPI_Irecv(&first, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) {
    send_first();
    usleep(500000);
    send_second();
    return;
  }
  MPI_Probe(1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Recv(&second, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void polling(void) {
  int value = 0;
  if (rank == 1) {
    usleep(500000);
    send_first();
    return;
  }
  for (int found = 0; !found;) MPI_Iprobe(1, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static int run_case(int argc, char** argv) {
  CASE(small_graph)
  CASE(large_graph)
  CASE(freed_requests)
  CASE(probe_behind_wildcard)
  CASE(polling)
  return 1;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  REQUIRE(run_case(argc, argv) == 0);
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
