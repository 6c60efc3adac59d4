target_sources(flip_analysis PRIVATE costly_sleds.cc durations.cc explanation.cc filter_caveats.cc plan.cc
  prediction.cc select.cc)
add_subdirectory(model)
add_subdirectory(solver)
