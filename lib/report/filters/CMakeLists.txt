target_sources(flip_report PRIVATE profiler_filters.cc scorep_filter.cc selection_json.cc selection_reasons.cc
  selection_summary.cc selection_warnings.cc)
