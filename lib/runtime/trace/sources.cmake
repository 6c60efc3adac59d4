target_sources(flip_at_sleds PRIVATE trace/stream.cc)
target_sources(flip_around_sleds PRIVATE
  trace/mpi_tracer.cc trace/roll_call.cc trace/trace.cc trace/trace_writer.cc)
