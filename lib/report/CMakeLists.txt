find_package(nlohmann_json REQUIRED)

add_library(flip_report STATIC commands.cc device_rows.cc fields.cc incomplete.cc lines.cc
  rank_list.cc rows.cc states.cc view.cc)
target_link_libraries(flip_report
  PUBLIC flip_analysis
  PRIVATE nlohmann_json::nlohmann_json)
target_precompile_headers(flip_report REUSE_FROM flip_analysis)
include(html/assets.cmake)
foreach(folder IN ITEMS files text json csv html export filters graph diff trace findings)
  add_subdirectory(${folder})
endforeach()
