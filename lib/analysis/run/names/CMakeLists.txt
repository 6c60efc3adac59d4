target_sources(flip_analysis PRIVATE linker_names.cc lookup.cc mpi_names.cc outlined_names.cc)
