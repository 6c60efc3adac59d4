flip_runtime_sources(
  AT_SLEDS call_mirror.cc call_tree.cc frame_rule.cc logical_stack.cc recorder.cc recorder_labels.cc tallies.cc unwinder.cc
  AROUND_SLEDS sampler.cc)
add_subdirectory(threads)
