target_sources(flip_around_sleds PRIVATE services/openmp/gomp.cc services/openmp/ompt.cc services/openmp/runtimes.cc services/openmp/teams.cc)
# A thread may be cancelled through these frames, by the program's unwinder, which cannot run FLIP's clean-ups.
set_source_files_properties(services/openmp/gomp.cc PROPERTIES COMPILE_OPTIONS -fno-exceptions)
