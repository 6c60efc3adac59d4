# Adds the constants of assets.h to flip_report.

find_file(FLIP_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js NO_DEFAULT_PATH DOC "Chart.js 3, as one script")
find_file(FLIP_CHART_JS_LICENSE copyright PATHS /usr/share/doc/libjs-chart.js NO_DEFAULT_PATH DOC "The licence of Chart.js")
if(NOT FLIP_CHART_JS OR NOT FLIP_CHART_JS_LICENSE)
  message(FATAL_ERROR "The HTML report needs Chart.js 3. Install libjs-chart.js, or set FLIP_CHART_JS to its "
    "chart.min.js and FLIP_CHART_JS_LICENSE to its licence.")
endif()

# flip_embed(CONSTANT FILE...): defines the constant as the files, one after the other.
function(flip_embed constant)
  set(files)
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/page)
    list(APPEND files ${file})
  endforeach()
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed.cmake)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/assets/${constant}.cc)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DCONSTANT=${constant} "-DFILES=${files}" -DOUTPUT=${output} -P ${script}
    DEPENDS ${files} ${script}
    VERBATIM)
  target_sources(flip_report PRIVATE ${output})
  set_source_files_properties(${output} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endfunction()

flip_embed(kStyle style.css)
flip_embed(kCommonScript dom.js theme.js figures.js tooltip.js flame_tree.js flame_colors.js flame_graph.js)
flip_embed(kFlameScript flame_main.js)
flip_embed(kReportScript table.js charts.js heat_grid.js findings.js functions.js ranks.js mpi.js waits.js
  devices.js counters.js service_tables.js controller.js run.js report_main.js)
flip_embed(kChartLibrary ${FLIP_CHART_JS})
flip_embed(kChartLicense ${FLIP_CHART_JS_LICENSE})
