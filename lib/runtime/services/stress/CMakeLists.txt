flip_runtime_sources(AROUND_SLEDS stress.cc)
