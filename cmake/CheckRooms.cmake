# cmake -DROOT=SOURCES -P CheckRooms.cmake: fails if an #include runs against the order of the rooms.
# docs/design.md explains that order.
cmake_minimum_required(VERSION 3.22)

# rooms_in_order(ROOM...): each room may use those before it, and those of `shared`.
function(rooms_in_order)
  set(before ${shared})
  foreach(room IN LISTS ARGN)
    set(allowed_${room} ${before} PARENT_SCOPE)
    list(APPEND before ${room})
  endforeach()
  set(rooms ${rooms} ${ARGN} PARENT_SCOPE)
endfunction()

rooms_in_order(flip base format)
set(shared flip base format)

file(STRINGS ${ROOT}/lib/runtime/services.cc services REGEX "^ +SERVICE\\(")
list(TRANSFORM services REPLACE "^ +SERVICE\\(([a-z_0-9]+).*" "runtime/services/\\1")
rooms_in_order(runtime/arch runtime/os runtime/modules runtime/budget runtime/hooks runtime/record runtime/patch
  runtime/control runtime/watch runtime/output runtime/life ${services} runtime)
list(APPEND allowed_runtime/arch runtime/os)  # The two are one room.
set(allowed_runtime/budget ${shared})  # It is pure.

rooms_in_order(toolchain)
rooms_in_order(analysis/run analysis report)
set(shared ${shared} analysis/run analysis report)
rooms_in_order(python)
set(shared ${shared} toolchain)
rooms_in_order(cli)

# The innermost room that holds `path`, or nothing.
function(room_of path result)
  while(path AND NOT path IN_LIST rooms)
    cmake_path(GET path PARENT_PATH path)
  endwhile()
  set(${result} "${path}" PARENT_SCOPE)
endfunction()

set(faults)
file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/include/* ${ROOT}/lib/* ${ROOT}/python/native/*)
list(FILTER files INCLUDE REGEX "\\.(h|c|cc|S|inc)$")
foreach(file IN LISTS files)
  string(REGEX REPLACE "^(lib|include)/" "" path ${file})
  room_of(${path} room)
  if(NOT room OR (room STREQUAL runtime AND NOT path STREQUAL runtime/services.cc))
    string(APPEND faults "${file} lies in no room; move it, or add its service to lib/runtime/services.cc\n")
    continue()
  endif()
  file(STRINGS ${ROOT}/${file} includes REGEX "^ *# *include *[\"<]")
  foreach(line IN LISTS includes)
    string(REGEX REPLACE "^[^\"<]*[\"<]([^\">]*).*" "\\1" header "${line}")
    room_of("${header}" used)
    cmake_path(GET used FILENAME name)
    if(header MATCHES "\\.\\./")
      string(APPEND faults "${file} includes ${header}; give the path from lib/\n")
    elseif(NOT used OR used STREQUAL room)
      continue()
    elseif(NOT used IN_LIST allowed_${room})
      string(APPEND faults "${file} includes ${header}, but ${room} may not use ${used}\n")
    elseif(used IN_LIST services AND NOT header STREQUAL "${used}/${name}.h")
      string(APPEND faults "${file} includes ${header}; another service may use only ${used}/${name}.h\n")
    endif()
  endforeach()
endforeach()

if(faults)
  message(NOTICE "${faults}")
  message(FATAL_ERROR "The includes above run against the order of the rooms in docs/design.md")
endif()
