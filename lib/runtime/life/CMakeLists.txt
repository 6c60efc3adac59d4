flip_runtime_sources(AROUND_SLEDS other_runtimes.cc profiler.cc thread_events.cc)
foreach(folder IN ITEMS confinement loading processes signals)
  add_subdirectory(${folder})
endforeach()
