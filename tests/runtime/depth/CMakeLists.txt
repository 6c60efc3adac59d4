flip_runtime_sources(AT_SLEDS depth.cc)
