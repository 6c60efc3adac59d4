flip_runtime_sources(AROUND_SLEDS gomp.cc ompt.cc openmp.cc runtimes.cc teams.cc)
# A thread may be cancelled through these frames, by the program's unwinder, which cannot run FLIP's clean-ups.
set_source_files_properties(gomp.cc TARGET_DIRECTORY flip_around_sleds PROPERTIES COMPILE_OPTIONS -fno-exceptions
  SKIP_PRECOMPILE_HEADERS ON)
