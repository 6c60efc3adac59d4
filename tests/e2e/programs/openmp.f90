module grid
contains
  subroutine relax(total)
    integer :: total
    !$omp parallel num_threads(2)
    !$omp atomic
    total = total + 1
    !$omp end parallel
  end subroutine
end module

program openmp
  use grid
  integer :: total = 0
  call relax(total)
  print *, total
end program
