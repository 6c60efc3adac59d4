target_sources(flip_report PRIVATE cells.cc counters.cc job.cc json.cc writer.cc)
