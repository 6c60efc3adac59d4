target_sources(flip_around_sleds PRIVATE openmp/gomp.cc openmp/ompt.cc openmp/runtimes.cc openmp/teams.cc)
# A thread may be cancelled through these frames, by the program's unwinder, which cannot run FLIP's clean-ups.
set_source_files_properties(openmp/gomp.cc PROPERTIES COMPILE_OPTIONS -fno-exceptions)
