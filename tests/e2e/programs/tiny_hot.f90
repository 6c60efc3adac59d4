! One procedure takes nearly all of the calls.

module work
  integer(8), volatile :: total = 0
contains
  subroutine tiny() bind(c)
    total = total + 1
  end subroutine

  subroutine round_of_calls() bind(c)
    do i = 1, 1000000
      call tiny()
    end do
  end subroutine
end module

program tiny_hot
  use work
  do i = 1, 20
    call round_of_calls()
  end do
  print *, total
end program
