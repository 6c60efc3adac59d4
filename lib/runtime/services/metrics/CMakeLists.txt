flip_runtime_sources(
  AT_SLEDS counter_files.cc event_ring.cc event_sampler.cc thread_counters.cc
  AROUND_SLEDS metrics.cc records.cc)
add_subdirectory(helper)
