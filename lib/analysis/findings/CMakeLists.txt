target_sources(flip_analysis PRIVATE findings.cc)
