subroutine step()
  integer, volatile :: total
  total = 1
end subroutine

program app
  use flip
  integer :: i
  call flip_region_begin("steps")
  do i = 1, 1000
    call step()
  end do
  call flip_region_end("steps")
end program
