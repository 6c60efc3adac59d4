target_sources(flip_analysis PRIVATE knapsack.cc relaxation.cc selection.cc solver.cc)
