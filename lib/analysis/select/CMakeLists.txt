target_sources(flip_analysis PRIVATE costly_sleds.cc durations.cc explanation.cc jumps.cc knapsack.cc loads.cc
  model.cc plan.cc prediction.cc recording.cc relaxation.cc selection.cc solver.cc tool.cc tool_costs.cc
  unit_sets.cc units.cc)
