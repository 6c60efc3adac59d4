target_sources(flip_analysis PRIVATE device_names.cc linker_names.cc lookup.cc mpi_names.cc outlined_names.cc)
