target_sources(flip_report PRIVATE wording.cc)
