target_sources(flip_analysis PRIVATE arguments.cc parser.cc paths.cc pattern.cc selectors.cc spelling.cc
  tokens.cc)
