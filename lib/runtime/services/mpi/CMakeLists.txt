flip_runtime_sources(AROUND_SLEDS mpi.cc mpi_tracer.cc roll_call.cc routing.cc)
add_subdirectory(wrappers)
