# The programs behind `bench/run calls` and `bench/run scale`.

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(STATUS "The benchmark programs have x86-64 sleds and are left out")
  return()
endif()

find_package(benchmark REQUIRED)
find_package(Threads REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

add_executable(calls programs/calls.cc programs/empty_functions.S)
target_link_libraries(calls PRIVATE benchmark::benchmark)

add_library(scale_main OBJECT programs/scale.cc)
foreach(functions 300 10000 100000)
  add_executable(scale_${functions} programs/many_functions.S)
  target_compile_definitions(scale_${functions} PRIVATE FUNCTIONS=${functions})
  target_link_libraries(scale_${functions} PRIVATE scale_main Threads::Threads)
endforeach()

add_executable(many_ranks programs/many_ranks.cc)
target_link_libraries(many_ranks PRIVATE flip_format_writer)

add_executable(select_scale programs/select_scale.cc)
target_link_libraries(select_scale PRIVATE flip_analysis)
