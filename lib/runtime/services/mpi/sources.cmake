target_sources(flip_around_sleds PRIVATE services/mpi/linked_object.cc services/mpi/rank_records.cc services/mpi/routing.cc services/mpi/wrappers.cc)
