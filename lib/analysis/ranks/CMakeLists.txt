target_sources(flip_analysis PRIVATE balance.cc locations.cc)
