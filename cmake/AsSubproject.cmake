# FLIP under FetchContent or add_subdirectory.
#
# FLIP is a tool of the build, not a part of it. The runtime must not be compiled with the outer project's
# compiler, optimisation, sanitizers or LTO, so it gets a CMake run of its own.

include(ExternalProject)

set(FLIP_CMAKE_ARGS "" CACHE STRING "Options for the build of FLIP itself, such as -DCMAKE_CXX_COMPILER=g++-12")

set(_flip_prefix ${CMAKE_CURRENT_BINARY_DIR}/tree)
set(_flip_includes ${CMAKE_CURRENT_SOURCE_DIR}/include)
string(REPLACE " Multi-Config" "" generator "${CMAKE_GENERATOR}")
ExternalProject_Add(flip_build
  SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}
  BINARY_DIR ${_flip_prefix}
  PREFIX ${CMAKE_CURRENT_BINARY_DIR}/steps
  CMAKE_GENERATOR ${generator}
  CMAKE_ARGS --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DFLIP_BUILD_PYTHON=OFF
    -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}
    # Otherwise they would come from CFLAGS and the like, which are meant for the outer project.
    -DCMAKE_C_FLAGS= -DCMAKE_CXX_FLAGS= -DCMAKE_ASM_FLAGS=
    -DCMAKE_EXE_LINKER_FLAGS= -DCMAKE_SHARED_LINKER_FLAGS= -DCMAKE_MODULE_LINKER_FLAGS=
    ${FLIP_CMAKE_ARGS}
  CMAKE_CACHE_ARGS "-DCMAKE_PREFIX_PATH:STRING=${CMAKE_PREFIX_PATH}"
  BUILD_ALWAYS ON
  BUILD_BYPRODUCTS ${_flip_prefix}/bin/flip
  USES_TERMINAL_BUILD ON
  INSTALL_COMMAND "")

set(_flip_scope GLOBAL)
include(${CMAKE_CURRENT_LIST_DIR}/package/flipTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/package/flipInstrument.cmake)
add_dependencies(flip::flip flip_build)
message(STATUS "The flip command will be ${_flip_prefix}/bin/flip")
