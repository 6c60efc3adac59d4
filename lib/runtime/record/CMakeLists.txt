flip_runtime_sources(
  AT_SLEDS address_recorder.cc call_mirror.cc call_paths.cc call_tree.cc frame_rule.cc frame_search.cc
           known_paths.cc label_frames.cc label_recorder.cc logical_stack.cc recorder.cc sample_recorder.cc
           tail_chain.cc tallies.cc unwinder.cc
  AROUND_SLEDS sampler.cc)
add_subdirectory(threads)
