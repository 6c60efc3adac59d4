find_package(nlohmann_json REQUIRED)

add_library(flip_report STATIC
  csv.cc
  fields.cc
  json.cc
  json_text.cc
  output_file.cc
  scorep_filter.cc
  selection_summary.cc
  terminal.cc
  text.cc
  text_table.cc
  view.cc)
target_link_libraries(flip_report
  PUBLIC flip_analysis
  PRIVATE nlohmann_json::nlohmann_json)
