cmake_minimum_required(VERSION 3.22)

if(NOT CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  include(cmake/AsSubproject.cmake)
  return()
endif()

project(flip VERSION 0.1.0
  DESCRIPTION "Low-overhead profiler for C, C++ and Fortran with exact call counts"
  LANGUAGES C CXX ASM)

option(FLIP_BUILD_PYTHON "Build the Python package, if pybind11 and Python's headers are found" ON)
option(FLIP_BUILD_TESTS "Build the unit tests" OFF)
option(FLIP_TEST_OFFLINE_CODE "Build the unit tests of all rooms, and not only the runtime's" ON)
option(FLIP_BUILD_BENCHMARKS "Build the per-call benchmarks" OFF)
option(FLIP_BUILD_FUZZERS "Build the libFuzzer targets (needs Clang and FLIP_SANITIZE)" OFF)
option(FLIP_UNITY_BUILD "Compile the files of a folder as one; clang-tidy and quick edits want them apart" ON)
option(FLIP_SANITIZE "Build the offline code under AddressSanitizer and UBSan, and leave out the runtime" OFF)

include(GNUInstallDirs)
include(cmake/BuildSettings.cmake)
include(cmake/Abseil.cmake)
include(cmake/Unity.cmake)

# Each room links only the rooms above it; docs/design.md has the arrows.
add_subdirectory(lib/base)
add_subdirectory(lib/format)
if(NOT FLIP_SANITIZE)
  add_subdirectory(lib/runtime)
endif()
add_subdirectory(lib/toolchain)
add_subdirectory(lib/analysis)
add_subdirectory(lib/report)
add_subdirectory(lib/cli)
flip_unite_folders(flip_base flip_programs flip_format_reader flip_toolchain flip_analysis flip_report
  flip_cli_support)
if(NOT FLIP_SANITIZE)
  if(FLIP_BUILD_PYTHON)
    add_subdirectory(python)
  endif()
  include(cmake/Packages.cmake)
endif()

file(GLOB_RECURSE room_files CONFIGURE_DEPENDS include/*.h lib/*.h lib/*.c lib/*.cc lib/*.S python/native/*)
add_custom_command(OUTPUT rooms.checked
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${PROJECT_SOURCE_DIR}/cmake/CheckRooms.cmake
  COMMAND ${CMAKE_COMMAND} -E touch rooms.checked
  DEPENDS cmake/CheckRooms.cmake ${room_files}
  COMMENT "Checking the order of the rooms"
  VERBATIM)
add_custom_target(flip_rooms ALL DEPENDS rooms.checked)

if(FLIP_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(FLIP_BUILD_FUZZERS)
  add_subdirectory(tests/fuzz)
endif()
if(FLIP_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
