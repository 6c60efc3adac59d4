// Another tool's wrapper.

#include <mpi.h>
#include <stdio.h>

int MPI_Allreduce(const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm communicator) {
  puts("the other tool saw it");
  return PMPI_Allreduce(out, in, count, type, op, communicator);
}
