target_sources(flip_base PRIVATE advice.cc declarations.cc filter.cc matchers.cc nearest.cc parser.cc
  pattern_index.cc rules.cc scorep_parser.cc scorep_words.cc signature.cc tau_parser.cc)
