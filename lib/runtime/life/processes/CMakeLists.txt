flip_runtime_sources(AROUND_SLEDS first_process.cc fork_events.cc preload.cc process_events.cc unpreload.cc)
if(processor STREQUAL x86_64)
  flip_runtime_sources(AROUND_SLEDS x86_64/raw_exit.S x86_64/raw_exits.cc)
endif()
