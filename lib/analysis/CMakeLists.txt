find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(flip_analysis STATIC ${sources})
target_link_libraries(flip_analysis
  PUBLIC flip_sources flip_format_reader flip_abseil
  PRIVATE nlohmann_json::nlohmann_json)

target_precompile_headers(flip_analysis PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.h)

add_subdirectory(graph)
add_subdirectory(strategy)
