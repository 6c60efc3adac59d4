subroutine step()
  use flip
  character(20) :: padded = "step"
  call flip_region_begin(padded)
  call leaf()
  call flip_region_end("step")
end subroutine

program regions
  use flip
  external :: leaf, step
  integer :: i
  do i = 1, 3
    call flip_phase_begin("iteration")
    call step()
    call flip_phase_end("iteration")
  end do
  call flip_stop()
  call step()
  if (flip_is_recording()) error stop
  call flip_start()
  call flip_snapshot()
  print *, flip_is_recording()
end program

subroutine leaf()
  integer, volatile, save :: calls = 0
  calls = calls + 1
end subroutine
