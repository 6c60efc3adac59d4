find_package(nlohmann_json REQUIRED)

add_library(flip_analysis STATIC)
target_link_libraries(flip_analysis
  PUBLIC flip_sources flip_programs flip_format_reader flip_abseil
  PRIVATE nlohmann_json::nlohmann_json)

target_precompile_headers(flip_analysis PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.h)

foreach(folder IN ITEMS run counters devices ranks lines graph strategy select diff trace findings)
  add_subdirectory(${folder})
endforeach()
