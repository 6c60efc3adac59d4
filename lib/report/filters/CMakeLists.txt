target_sources(flip_report PRIVATE filter_caveats.cc scorep_filter.cc selection_json.cc selection_reasons.cc
  selection_summary.cc selection_warnings.cc tool_filters.cc)
