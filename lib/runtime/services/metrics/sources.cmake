target_sources(flip_at_sleds PRIVATE services/metrics/counter_files.cc services/metrics/thread_counters.cc)
target_sources(flip_around_sleds PRIVATE services/metrics/records.cc services/metrics/start.cc)
