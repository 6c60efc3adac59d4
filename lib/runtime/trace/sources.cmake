target_sources(flip_around_sleds PRIVATE os/bare_thread.cc)
