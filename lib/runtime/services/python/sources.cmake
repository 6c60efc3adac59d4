target_sources(flip_around_sleds PRIVATE services/python/interpreter.cc)
