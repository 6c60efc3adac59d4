target_sources(flip_report PRIVATE cells.cc counters.cc devices.cc job.cc json.cc writer.cc)
