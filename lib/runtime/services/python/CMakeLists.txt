flip_runtime_sources(AROUND_SLEDS python.cc)
