target_sources(flip_analysis PRIVATE balance.cc locations.cc mpi_calls.cc rank_times.cc)
