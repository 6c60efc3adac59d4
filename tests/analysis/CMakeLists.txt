flip_unit_test(analysis_test SOURCES diff_test.cc findings_test.cc honest_findings_test.cc merge_test.cc
  ranks_test.cc states_test.cc tick_bias_test.cc LIBRARIES flip_analysis flip_process_builder)
flip_unit_test(metric_shares_test SOURCES metric_shares_test.cc LIBRARIES flip_analysis flip_process_builder)
