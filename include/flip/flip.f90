! Regions, phases and control of FLIP, for Fortran. Compile this file with the program; there is nothing to
! link. The calls do nothing unless the program runs under FLIP. flip.h describes each of them.
module flip
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: flip_region_begin, flip_region_end, flip_phase_begin, flip_phase_end
  public :: flip_start, flip_stop, flip_is_recording, flip_snapshot

  type, bind(C) :: flip_api
    type(c_funptr) :: begin_region, begin_phase, end, start, stop, snapshot
    type(c_ptr) :: recording
  end type

  abstract interface
    subroutine takes_name(name)
      character(*), intent(in) :: name
    end subroutine
    subroutine takes_nothing() bind(C)
    end subroutine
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

  recursive subroutine flip_start()
    if (.not. looked_for_api) call connect()
    if (associated(api)) call run(api%start)
  end subroutine

  recursive subroutine flip_stop()
    if (.not. looked_for_api) call connect()
    if (associated(api)) call run(api%stop)
  end subroutine

  recursive subroutine flip_snapshot()
    if (.not. looked_for_api) call connect()
    if (associated(api)) call run(api%snapshot)
  end subroutine

  recursive logical function flip_is_recording()
    integer(c_int), pointer :: recording
    if (.not. looked_for_api) call connect()
    flip_is_recording = associated(api)
    if (.not. flip_is_recording) return
    call c_f_pointer(api%recording, recording)
    flip_is_recording = recording /= 0
  end function

end module
