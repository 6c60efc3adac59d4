# PAPI runs in a process of its own, so that the profiled program never meets it.
find_path(PAPI_INCLUDE_DIR papi.h)
find_library(PAPI_LIBRARY papi)
find_path(PFM_INCLUDE_DIR perfmon/pfmlib_perf_event.h)
find_library(PFM_LIBRARY pfm)
if(NOT (PAPI_INCLUDE_DIR AND PAPI_LIBRARY AND PFM_INCLUDE_DIR AND PFM_LIBRARY))
  message(STATUS "PAPI or libpfm was not found, so FLIP_METRICS will not work")
  return()
endif()

add_executable(flip_papi core_kinds.cc events.cc groups.cc kernel_counters.cc main.cc planner.cc sockets.cc)
target_include_directories(flip_papi SYSTEM PRIVATE ${PAPI_INCLUDE_DIR} ${PFM_INCLUDE_DIR})
target_link_libraries(flip_papi PRIVATE flip_base ${PAPI_LIBRARY} ${PFM_LIBRARY})
# It inherits the program's LD_LIBRARY_PATH, which may lead to an older C++ library.
target_link_options(flip_papi PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
target_compile_options(flip_papi PRIVATE -O1)
set_target_properties(flip_papi PROPERTIES
  OUTPUT_NAME flip-papi
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/flip
  INSTALL_RPATH_USE_LINK_PATH ON
  UNITY_BUILD ON)
install(TARGETS flip_papi DESTINATION ${CMAKE_INSTALL_LIBDIR}/flip)
