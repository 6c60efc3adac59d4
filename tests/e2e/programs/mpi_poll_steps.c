// Single-steps polls that complete nothing, and prints how many more instructions they take than PMPI's.

#include <limits.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>

enum { kTrapFlag = 0x100 };

static volatile long steps;
static MPI_Request request;
static int done, place;

static void on_step(int number) { steps += number == SIGTRAP; }

static void test(void) { MPI_Test(&request, &done, &(MPI_Status){0}); }
static void bare_test(void) { PMPI_Test(&request, &done, &(MPI_Status){0}); }
static void testany(void) { MPI_Testany(1, &request, &place, &done, &(MPI_Status){0}); }
static void bare_testany(void) { PMPI_Testany(1, &request, &place, &done, &(MPI_Status){0}); }

// MPI does more in some polls than in others.
static long shortest(void (*volatile poll)(void)) {
  long least = LONG_MAX;
  poll();
  for (int round = 0; round < 10; ++round) {
    steps = 0;
    const unsigned long long flags = __builtin_ia32_readeflags_u64();
    __builtin_ia32_writeeflags_u64(flags | kTrapFlag);
    poll();
    __builtin_ia32_writeeflags_u64(flags);
    least = steps < least ? steps : least;
  }
  return least;
}

int main(void) {
  char byte = 0;
  MPI_Init(NULL, NULL);
  MPI_Irecv(&byte, 1, MPI_CHAR, 0, 0, MPI_COMM_SELF, &request);
  signal(SIGTRAP, on_step);
  printf("%ld %ld\n", shortest(test) - shortest(bare_test), shortest(testany) - shortest(bare_testany));
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
