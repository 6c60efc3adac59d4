! Every kind of Fortran procedure.
module grid
  implicit none
  interface
    module subroutine halo(cells)
      real(8), intent(inout) :: cells(:)
    end subroutine
  end interface
contains
  subroutine step(cells)
    real(8), intent(inout) :: cells(:)
    integer :: i
    do i = 2, size(cells) - 1
      call relax(i)
    end do
    call halo(cells)
  contains
    subroutine relax(at)
      integer, intent(in) :: at
      cells(at) = (cells(at - 1) + cells(at + 1)) / 2
    end subroutine
  end subroutine

  recursive function paths(n) result(count)
    integer, intent(in) :: n
    integer :: count
    count = 1
    if (n > 1) count = paths(n - 1) + paths(n - 2)
  end function
end module

submodule (grid) edges
contains
  module procedure halo
    call mirror(cells(1), cells(2))
    call mirror(cells(size(cells)), cells(size(cells) - 1))
  end procedure

  subroutine mirror(outer, inner)
    real(8), intent(out) :: outer
    real(8), intent(in) :: inner
    outer = inner + 1
  end subroutine
end submodule

subroutine show(x)
  real(8), intent(in) :: x
  print '(f12.4)', x
end subroutine

program heat
  use grid
  implicit none
  real(8) :: cells(12) = 0
  integer :: round
  do round = 1, 1000
    call step(cells)
  end do
  call show(sum(cells) + paths(10 + command_argument_count()))
end program
