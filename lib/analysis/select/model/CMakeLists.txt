target_sources(flip_analysis PRIVATE jumps.cc loads.cc model.cc profiler.cc profiler_costs.cc recording.cc
  unit_sets.cc units.cc)
