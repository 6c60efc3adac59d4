target_sources(flip_analysis PRIVATE attribution.cc function_index.cc function_sums.cc history.cc
  job_merger.cc local_functions.cc merger.cc stacks.cc thread_tree.cc totals.cc)
