! Compiled once by each Fortran compiler, with NAME as the name that C calls.
subroutine NAME(x) bind(c)
  use iso_c_binding
  integer(c_long), intent(inout) :: x
  interface
    subroutine callback(x) bind(c)
      import c_long
      integer(c_long), intent(inout) :: x
    end subroutine
  end interface
  call callback(x)
  x = x + 1
end subroutine
