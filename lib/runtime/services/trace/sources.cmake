target_sources(flip_at_sleds PRIVATE services/trace/stream.cc)
target_sources(flip_around_sleds PRIVATE
  services/trace/mpi_tracer.cc services/trace/roll_call.cc services/trace/trace.cc services/trace/trace_writer.cc)
