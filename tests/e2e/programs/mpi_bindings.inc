  integer, intent(in) :: rank
  integer, intent(inout) :: total
  integer :: error, ranks, i, counts(2), starts(2), sent(100), got(100)
  integer(MPI_OFFSET_KIND) :: offset
  HANDLE(MPI_Request) :: requests(2)
  HANDLE(MPI_File) :: file

  error = 0
  sent = [(i * (rank + 1), i = 1, 100)]
  got = 0
  counts = [1, 2]
  starts = [0, 10]
  offset = 20 * rank
  call MPI_Comm_size(MPI_COMM_WORLD, ranks IERROR)
  call MPI_Irecv(got, 100, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(1) IERROR)
  call MPI_Isend(sent, 10, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(2) IERROR)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE IERROR)
  call MPI_Waitall(0, requests, MPI_STATUSES_IGNORE IERROR)
  total = total + sum(got)
  call MPI_Sendrecv(sent, 3, MPI_INTEGER, 1 - rank, 1, got, 100, MPI_INTEGER, 1 - rank, 1, &
                    MPI_COMM_WORLD, MPI_STATUS_IGNORE IERROR)
  call MPI_Allreduce(MPI_IN_PLACE, got, 7, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD IERROR)
  call MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, got, counts, starts, MPI_INTEGER, &
                      MPI_COMM_WORLD IERROR)
  call MPI_File_open(MPI_COMM_WORLD, 'from fortran', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, &
                     file IERROR)
  call MPI_File_write_at(file, offset, sent, 5, MPI_INTEGER, MPI_STATUS_IGNORE IERROR)
  call MPI_File_close(file IERROR)
  total = total + sum(got) + ranks + error
