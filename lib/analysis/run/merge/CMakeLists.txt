target_sources(flip_analysis PRIVATE attribution.cc doubts.cc function_index.cc function_sums.cc local_functions.cc
  merger.cc metric_shares.cc state_fit.cc thread_tree.cc tick_bias.cc totals.cc)
