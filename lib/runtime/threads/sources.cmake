target_sources(flip_at_sleds PRIVATE record/call_mirror.cc threads/observer.cc threads/observer_cost.cc)
