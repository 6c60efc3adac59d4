program steered
  use flip
  external :: leaf
  integer :: statuses(5)
  call leaf()
  call flip_switch_off()
  if (flip_is_recording()) error stop
  call flip_switch_on()
  call flip_reset()
  call flip_set_target(2.5)
  call flip_set_target(flip_target_off, statuses(1))
  call flip_set_target(0, statuses(2))
  call flip_set_filter("  ", statuses(3))
  call leaf()
  call flip_pin("leaf_  ", flip_tier_timed, statuses(4))
  call flip_pin("nobody", flip_tier_off, statuses(5))
  call leaf()
  print *, statuses, flip_estimated_overhead() >= 0
end program

subroutine leaf()
  integer, volatile, save :: calls = 0
  calls = calls + 1
end subroutine
