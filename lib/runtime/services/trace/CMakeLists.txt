flip_runtime_sources(AT_SLEDS stream.cc AROUND_SLEDS trace.cc trace_writer.cc)
