# The planner reads these modules, and nothing runs them.
add_library(planned_code SHARED planned_code.S)
add_executable(looping_code looping_code.S)
target_link_options(planned_code PRIVATE -nostdlib LINKER:--eh-frame-hdr)
target_link_options(looping_code PRIVATE -nostdlib -no-pie LINKER:--eh-frame-hdr LINKER:--entry=straight)
set_target_properties(planned_code looping_code PROPERTIES LINKER_LANGUAGE C POSITION_INDEPENDENT_CODE OFF
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

flip_unit_test(planner_test SOURCES planner_test.cc LIBRARIES flip_patch_planner)
add_dependencies(planner_test planned_code looping_code)
target_compile_definitions(planner_test PRIVATE
  PLANNED_CODE="$<TARGET_FILE:planned_code>" LOOPING_CODE="$<TARGET_FILE:looping_code>")
