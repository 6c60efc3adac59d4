# find_package(flip). docs/installing.md lists what it defines.

if(CMAKE_VERSION VERSION_LESS 3.21)
  set(flip_FOUND FALSE)
  set(flip_NOT_FOUND_MESSAGE "FLIP needs CMake 3.21 or later; with this one, use the flags of `flip flags`")
  return()
endif()

# It may have been found through a link, such as /lib.
get_filename_component(_flip_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_flip_prefix "${_flip_prefix}/../../.." ABSOLUTE)
set(_flip_includes "${_flip_prefix}/include")
if(NOT TARGET flip::flip)
  include("${CMAKE_CURRENT_LIST_DIR}/flipTargets.cmake")
endif()
include("${CMAKE_CURRENT_LIST_DIR}/flipInstrument.cmake")
unset(_flip_prefix)
unset(_flip_includes)
