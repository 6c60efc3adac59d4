flip_runtime_sources(AROUND_SLEDS
  collector.cc cuda.cc estimate.cc gpu.cc offload.cc pace.cc records.cc sites.cc stack_memo.cc timeline.cc work.cc)
# A square root must not call libm.
set_source_files_properties(estimate.cc records.cc TARGET_DIRECTORY flip_around_sleds PROPERTIES
  COMPILE_OPTIONS -fno-math-errno SKIP_PRECOMPILE_HEADERS ON)
add_subdirectory(cupti)
