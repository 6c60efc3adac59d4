target_sources(flip_report PRIVATE counters.cc csv.cc)
