find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(flip_report STATIC ${sources})
target_link_libraries(flip_report
  PUBLIC flip_analysis
  PRIVATE nlohmann_json::nlohmann_json)
target_precompile_headers(flip_report REUSE_FROM flip_analysis)
include(html/assets.cmake)
include(${CMAKE_CURRENT_SOURCE_DIR}/export/libraries.cmake)
include(trace/otf2.cmake)
