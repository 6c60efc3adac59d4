target_sources(flip_analysis PRIVATE device_work.cc)
