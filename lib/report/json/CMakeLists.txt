target_sources(flip_report PRIVATE counters.cc json.cc json_history.cc json_job.cc json_text.cc writer.cc)
