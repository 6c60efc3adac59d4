find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Optimising test code costs more build time than it saves.
add_compile_options(-O0)
add_compile_definitions(FLIP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# Builds all the unit tests.
add_custom_target(unit_tests)

# flip_unit_test(NAME SOURCES file... LIBRARIES target...)
function(flip_unit_test name)
  cmake_parse_arguments(TEST "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${TEST_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(unit_tests ${name})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE ${TEST_LIBRARIES} GTest::gmock GTest::gtest_main rapidcheck)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

if(FLIP_TEST_OFFLINE_CODE)
  foreach(room IN ITEMS base format analysis strategy select report papi)
    add_subdirectory(${room})
  endforeach()
endif()
if(NOT FLIP_SANITIZE)
  add_subdirectory(runtime)
  add_subdirectory(toolchain)
endif()
if(TARGET flip_patch_planner)
  add_subdirectory(binary)
endif()
