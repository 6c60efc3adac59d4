target_sources(flip_analysis PRIVATE diff.cc matching.cc noise.cc)
