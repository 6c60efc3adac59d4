target_sources(flip_analysis PRIVATE arrivals.cc call_paths.cc causes.cc job_trace.cc matching.cc wait_groups.cc waits.cc)
