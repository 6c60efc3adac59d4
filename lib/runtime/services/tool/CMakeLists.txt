flip_runtime_sources(
  AT_SLEDS events.cc gateway.cc safety.cc
  AROUND_SLEDS delivery.cc loader.cc regions.cc tool.cc)
add_subdirectory(shipped)
