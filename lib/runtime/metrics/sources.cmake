target_sources(flip_at_sleds PRIVATE metrics/counter_files.cc metrics/thread_counters.cc)
target_sources(flip_around_sleds PRIVATE metrics/records.cc metrics/start.cc)
