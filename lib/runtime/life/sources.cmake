target_sources(flip_around_sleds PRIVATE os/kept_file.cc output/kept_snapshot.cc)
