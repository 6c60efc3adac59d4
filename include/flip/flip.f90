! Regions, phases and control of FLIP, for Fortran. Compile this file with the program; there is nothing to
! link. The calls do nothing unless the program runs under FLIP. flip.h describes each of them.
module flip
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: flip_region_begin, flip_region_end, flip_phase_begin, flip_phase_end
  public :: flip_start, flip_stop, flip_is_recording, flip_snapshot
  public :: flip_switch_on, flip_switch_off, flip_reset, flip_set_target, flip_set_filter, flip_pin
  public :: flip_estimated_overhead

  real(c_double), parameter, public :: flip_target_off = -1
  integer, parameter, public :: flip_tier_auto = -1, flip_tier_off = 0, flip_tier_counted = 1, flip_tier_timed = 2

  type, bind(C) :: flip_api
    type(c_funptr) :: begin_region, begin_phase, end, start, stop, snapshot
    type(c_ptr) :: recording
    type(c_funptr) :: switch_on, switch_off, reset, set_target, set_filter, pin, estimated_overhead
  end type

  ! This, flip_set_filter and flip_pin take an optional last argument, `status`, for the result that they have in C.
  interface flip_set_target
    module procedure set_target_integer, set_target_single, set_target_double
  end interface

  abstract interface
    subroutine takes_name(name)
      character(*), intent(in) :: name
    end subroutine
    subroutine takes_nothing() bind(C)
    end subroutine
    integer(c_int) function takes_percent(percent) bind(C)
      import :: c_int, c_double
      real(c_double), value :: percent
    end function
    integer(c_int) function takes_path(path, size) bind(C)
      import :: c_int, c_char, c_size_t
      character(kind=c_char), intent(in) :: path(*)
      integer(c_size_t), value :: size
    end function
    integer(c_int) function takes_name_and_tier(name, size, tier) bind(C)
      import :: c_int, c_char, c_size_t
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: size
      integer(c_int), value :: tier
    end function
    real(c_double) function gives_percent() bind(C)
      import :: c_double
    end function
  end interface

  interface
    type(c_ptr) function dlsym(handle, symbol) bind(C)
      import :: c_ptr, c_char
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: symbol(*)
    end function
    type(c_ptr) function dlerror() bind(C)
      import :: c_ptr
    end function
  end interface

  ! From the first call on these lead straight into FLIP, which takes a name as compilers pass it: its address,
  ! then its length. So a region costs one call, and nothing stands between it and its caller.
  procedure(takes_name), pointer :: flip_region_begin => first_region_begin
  procedure(takes_name), pointer :: flip_phase_begin => first_phase_begin
  procedure(takes_name), pointer :: flip_region_end => first_end
  procedure(takes_name), pointer :: flip_phase_end => first_end

  type(flip_api), pointer :: api => null()
  logical :: looked_for_api = .false.

contains

  ! Threads may race here, since they all store the same values.
  recursive subroutine connect()
    type(c_ptr) :: address
    address = dlsym(c_null_ptr, "flip_api_v1" // c_null_char)
    if (c_associated(address)) then
      call c_f_pointer(address, api)
      call c_f_procpointer(api%begin_region, flip_region_begin)
      call c_f_procpointer(api%begin_phase, flip_phase_begin)
      call c_f_procpointer(api%end, flip_region_end)
    else
      address = dlerror()
      flip_region_begin => ignore
      flip_phase_begin => ignore
      flip_region_end => ignore
    end if
    flip_phase_end => flip_region_end
    looked_for_api = .true.
  end subroutine

  recursive subroutine ignore(name)
    character(*), intent(in) :: name
    if (len(name) == 0) return  ! Keeps compilers from calling it unused.
  end subroutine

  recursive subroutine first_region_begin(name)
    character(*), intent(in) :: name
    call connect()
    call flip_region_begin(name)
  end subroutine

  recursive subroutine first_phase_begin(name)
    character(*), intent(in) :: name
    call connect()
    call flip_phase_begin(name)
  end subroutine

  recursive subroutine first_end(name)
    character(*), intent(in) :: name
    call connect()
    call flip_region_end(name)
  end subroutine

  recursive subroutine run(address)
    type(c_funptr), intent(in) :: address
    procedure(takes_nothing), pointer :: action
    call c_f_procpointer(address, action)
    call action()
  end subroutine

  recursive logical function connected()
    if (.not. looked_for_api) call connect()
    connected = associated(api)
  end function

  recursive subroutine flip_start()
    if (connected()) call run(api%start)
  end subroutine

  recursive subroutine flip_stop()
    if (connected()) call run(api%stop)
  end subroutine

  recursive subroutine flip_snapshot()
    if (connected()) call run(api%snapshot)
  end subroutine

  recursive logical function flip_is_recording()
    integer(c_int), pointer :: recording
    flip_is_recording = connected()
    if (.not. flip_is_recording) return
    call c_f_pointer(api%recording, recording)
    flip_is_recording = recording /= 0
  end function

  recursive subroutine flip_switch_on()
    if (connected()) call run(api%switch_on)
  end subroutine

  recursive subroutine flip_switch_off()
    if (connected()) call run(api%switch_off)
  end subroutine

  recursive subroutine flip_reset()
    if (connected()) call run(api%reset)
  end subroutine

  recursive subroutine set_target_integer(percent, status)
    integer, intent(in) :: percent
    integer, intent(out), optional :: status
    call set_target_double(real(percent, c_double), status)
  end subroutine

  recursive subroutine set_target_single(percent, status)
    real(c_float), intent(in) :: percent
    integer, intent(out), optional :: status
    call set_target_double(real(percent, c_double), status)
  end subroutine

  recursive subroutine set_target_double(percent, status)
    real(c_double), intent(in) :: percent
    integer, intent(out), optional :: status
    procedure(takes_percent), pointer :: action
    integer :: outcome
    outcome = -1
    if (connected()) then
      call c_f_procpointer(api%set_target, action)
      outcome = action(percent)
    end if
    if (present(status)) status = outcome
  end subroutine

  recursive subroutine flip_set_filter(path, status)
    character(*), intent(in) :: path
    integer, intent(out), optional :: status
    procedure(takes_path), pointer :: action
    integer :: outcome
    outcome = -1
    if (connected()) then
      call c_f_procpointer(api%set_filter, action)
      outcome = action(path, len(path, c_size_t))
    end if
    if (present(status)) status = outcome
  end subroutine

  recursive subroutine flip_pin(name, tier, status)
    character(*), intent(in) :: name
    integer, intent(in) :: tier
    integer, intent(out), optional :: status
    procedure(takes_name_and_tier), pointer :: action
    integer :: outcome
    outcome = -1
    if (connected()) then
      call c_f_procpointer(api%pin, action)
      outcome = action(name, len(name, c_size_t), int(tier, c_int))
    end if
    if (present(status)) status = outcome
  end subroutine

  recursive real(c_double) function flip_estimated_overhead()
    procedure(gives_percent), pointer :: action
    flip_estimated_overhead = -1
    if (.not. connected()) return
    call c_f_procpointer(api%estimated_overhead, action)
    flip_estimated_overhead = action()
  end function

end module
