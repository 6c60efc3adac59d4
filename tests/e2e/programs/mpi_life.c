// mpi_life SCENARIO: the ways in which an MPI program starts, pauses and ends. Also a library, whose entry is
// run().

#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kThreads = 3, kRounds = 2000 };

static int finalize_late;

__attribute__((noinline)) void reduce(void) {
  int value = 1;
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

// Handles of requests and types pass from thread to thread.
static void* talk_to_self(void* number) {
  const int tag = (int)(long)number;
  char out[kThreads + 1] = {0}, in[100];
  for (int round = 0; round < kRounds; ++round) {
    MPI_Datatype type;
    MPI_Request requests[2];
    MPI_Type_contiguous(tag, MPI_CHAR, &type);
    MPI_Type_commit(&type);
    MPI_Irecv(in, 100, MPI_CHAR, 0, tag, MPI_COMM_SELF, &requests[0]);
    MPI_Isend(out, 1, type, 0, tag, MPI_COMM_SELF, &requests[1]);
    MPI_Type_free(&type);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  return NULL;
}

static void use_threads(void) {
  pthread_t threads[kThreads];
  for (long i = 0; i < kThreads; ++i) pthread_create(&threads[i], NULL, talk_to_self, (void*)(i + 1));
  for (int i = 0; i < kThreads; ++i) pthread_join(threads[i], NULL);
}

static void pause_and_fork(void) {
  MPI_Pcontrol(0);
  reduce();
  MPI_Pcontrol(1);
  reduce();
  if (fork() == 0) _exit(0);
  wait(NULL);
  finalize_late = system("true") == 0;
}

__attribute__((destructor)) static void finalize(void) {
  if (!finalize_late) return;
  reduce();
  MPI_Finalize();
}

int run(const char* scenario) {
  int rank, level;
  const int has_threads = strcmp(scenario, "threads") == 0;
  if (strcmp(scenario, "unseen") == 0) {
    PMPI_Init(NULL, NULL);
  } else {
    MPI_Init_thread(NULL, NULL, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  }
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  reduce();
  if (has_threads) use_threads();
  if (strcmp(scenario, "winding") == 0) pause_and_fork();
  if (strcmp(scenario, "abort") == 0 || strcmp(scenario, "kill") == 0) {
    if (rank == 0) MPI_Pcontrol(2);
    reduce();
    if (rank == 1 && scenario[0] == 'a') MPI_Abort(MPI_COMM_WORLD, 7);
    if (rank == 1) raise(SIGKILL);
    for (;;) pause();
  }
  return finalize_late ? 0 : MPI_Finalize();
}

int main(int argc, char** argv) { return run(argc > 1 ? argv[1] : ""); }
