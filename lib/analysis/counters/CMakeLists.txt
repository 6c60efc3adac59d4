target_sources(flip_analysis PRIVATE derived_metrics.cc)
