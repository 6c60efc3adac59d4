target_sources(flip_report PRIVATE dot.cc metacg.cc summary.cc)
