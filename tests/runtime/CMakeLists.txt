flip_unit_test(control_test SOURCES control_test.cc LIBRARIES flip_policy)
flip_unit_test(record_test
  SOURCES record_test.cc ${PROJECT_SOURCE_DIR}/lib/runtime/os/clock_rate.cc
          ${PROJECT_SOURCE_DIR}/lib/runtime/modules/loader.cc
  LIBRARIES flip_at_sleds flip_base)

add_executable(trace_dump trace_dump.cc)
set_target_properties(trace_dump PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(trace_dump PRIVATE flip_format_reader)
