flip_runtime_sources(AT_SLEDS cpu.cc)
