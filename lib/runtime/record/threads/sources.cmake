target_sources(flip_at_sleds PRIVATE record/call_mirror.cc record/threads/observer.cc record/threads/observer_cost.cc)
