! The same calls through each of MPI's three Fortran bindings, on two ranks.

subroutine with_header(rank, total)
  implicit none
  include 'mpif.h'
#define HANDLE(kind) integer
#define IERROR , error
#include "mpi_bindings.inc"
end subroutine

subroutine with_module(rank, total)
  use mpi
  implicit none
#include "mpi_bindings.inc"
end subroutine

subroutine with_2008(rank, total)
  use mpi_f08
  implicit none
#undef HANDLE
#undef IERROR
#define HANDLE(kind) type(kind)
#define IERROR
#include "mpi_bindings.inc"
end subroutine

program bindings
  use mpi_f08
  implicit none
  integer :: rank, total
  total = 0
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call with_header(rank, total)
  call with_module(rank, total)
  call with_2008(rank, total)
  print '(a, i0, a, i0)', 'rank ', rank, ' has ', total
  call MPI_Finalize()
end program
