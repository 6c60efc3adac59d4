// A function that has the name of MPI's Fortran binding, but more arguments.

#include <mpi.h>
#include <stdio.h>

long mpi_barrier(long a, long b, long c, long d, long e, long f, long g, long h);

#ifdef LIBRARY
long mpi_barrier(long a, long b, long c, long d, long e, long f, long g, long h) {
  return a + b + c + d + e + f + g + h;
}
#else
int main(void) {
  MPI_Init(NULL, NULL);
  printf("%ld\n", mpi_barrier(1, 2, 3, 4, 5, 6, 7, 8));
  return MPI_Finalize();
}
#endif
