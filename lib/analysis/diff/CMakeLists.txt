target_sources(flip_analysis PRIVATE arguments.cc diff.cc matching.cc noise.cc)
