target_sources(flip_analysis PRIVATE attribution.cc function_index.cc function_sums.cc local_functions.cc
  merger.cc thread_tree.cc totals.cc)
