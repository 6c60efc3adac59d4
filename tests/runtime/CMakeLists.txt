# flip_at_sleds also holds parts of services, whose other parts these tests do not link.
add_link_options(LINKER:--gc-sections)
set(runtime ${PROJECT_SOURCE_DIR}/lib/runtime)

flip_unit_test(control_test SOURCES control_test.cc sampling_test.cc LIBRARIES flip_policy)
flip_unit_test(record_test
  SOURCES record_test.cc address_test.cc ${runtime}/os/clock_rate.cc ${runtime}/modules/loader.cc
  LIBRARIES flip_at_sleds flip_base)

flip_unit_test(unpreload_test
  SOURCES unpreload_test.cc ${runtime}/life/processes/unpreload.cc ${runtime}/os/clock_rate.cc
  LIBRARIES flip_at_sleds flip_base)

flip_unit_test(controller_test
  SOURCES controller_test.cc ${runtime}/control/controller.cc ${runtime}/control/orders.cc ${runtime}/control/patcher.cc
          ${runtime}/control/next_calls.cc ${runtime}/control/recording_switch.cc ${runtime}/os/clock_rate.cc
  LIBRARIES flip_at_sleds flip_policy flip_base)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  flip_unit_test(sled_code_test
    SOURCES sled_code_test.cc ${runtime}/patch/x86_64/sled_code.cc ${runtime}/os/clock_rate.cc
    LIBRARIES flip_at_sleds flip_base)
  target_compile_options(sled_code_test PRIVATE -mcx16)
endif()

add_executable(trace_dump trace_dump.cc)
set_target_properties(trace_dump PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(trace_dump PRIVATE flip_format_reader)

# A second libflip.so, with one more folder and one more row in the table of services.
set(runtime_objects example)
add_library(example_at_sleds OBJECT)
target_compile_options(example_at_sleds PRIVATE $<TARGET_PROPERTY:flip_at_sleds,COMPILE_OPTIONS> -O2)
add_subdirectory(depth)
set(table ${PROJECT_SOURCE_DIR}/lib/runtime/services.cc)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
file(READ ${table} text)
string(REPLACE "\n};" "\n    SERVICE(depth),\n};" text "${text}")
file(CONFIGURE OUTPUT services.cc CONTENT "${text}" @ONLY)
flip_add_runtime(example_runtime ${CMAKE_CURRENT_BINARY_DIR}/services.cc $<TARGET_OBJECTS:example_at_sleds>)
set_target_properties(example_runtime PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/example)
