target_sources(flip_analysis PRIVATE adjacency.cc call_graph.cc match_profile.cc metacg_reader.cc
  requested_graph.cc subgraph.cc)
add_subdirectory(binary)
