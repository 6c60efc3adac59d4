target_sources(flip_around_sleds PRIVATE python/interpreter.cc)
