flip_unit_test(control_test SOURCES control_test.cc LIBRARIES flip_policy)
flip_unit_test(record_test
  SOURCES record_test.cc ${PROJECT_SOURCE_DIR}/lib/runtime/os/clock_rate.cc
          ${PROJECT_SOURCE_DIR}/lib/runtime/modules/loader.cc
  LIBRARIES flip_at_sleds flip_base)
