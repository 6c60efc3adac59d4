flip_runtime_sources(AROUND_SLEDS labels.cc regions.cc)
