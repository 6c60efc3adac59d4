target_sources(flip_analysis PRIVATE lines.cc sampled_code.cc)
