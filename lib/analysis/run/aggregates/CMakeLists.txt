target_sources(flip_analysis PRIVATE devices.cc history.cc metrics.cc mpi.cc overhead.cc ranks.cc stacks.cc
  tables.cc tail_calls.cc threads.cc)
