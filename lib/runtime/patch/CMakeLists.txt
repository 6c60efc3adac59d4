flip_runtime_sources(
  AT_SLEDS compiler_rt_events.cc
  AROUND_SLEDS bypasses.cc code_pages.cc compiler_rt_engine.cc engine.cc)
if(processor STREQUAL x86_64)
  add_subdirectory(x86_64)
endif()
