flip_runtime_sources(AROUND_SLEDS confinement_events.cc making_way.cc memory_locks.cc raw_calls.cc)
