target_sources(flip_around_sleds PRIVATE mpi/linked_object.cc mpi/rank_records.cc mpi/routing.cc mpi/wrappers.cc)
