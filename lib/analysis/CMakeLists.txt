add_library(flip_analysis STATIC
  attribution.cc
  edges.cc
  knapsack.cc
  linker_names.cc
  load.cc
  merger.cc
  names.cc
  profile.cc
  selection.cc
  sources.cc
  totals.cc)
target_link_libraries(flip_analysis PUBLIC flip_sources flip_format_reader flip_abseil)
