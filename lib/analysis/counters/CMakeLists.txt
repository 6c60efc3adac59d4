target_sources(flip_analysis PRIVATE counters.cc derived_metrics.cc)
