find_package(CLI11 REQUIRED)

add_compile_definitions(FLIP_VERSION="${PROJECT_VERSION}")

file(GLOB commands CONFIGURE_DEPENDS main.cc *_command.cc)
file(GLOB_RECURSE support CONFIGURE_DEPENDS *.cc)
list(REMOVE_ITEM support ${commands})

# What the commands do, free of CLI11.
add_library(flip_cli_support STATIC ${support})
target_link_libraries(flip_cli_support PUBLIC flip_report)
target_precompile_headers(flip_cli_support REUSE_FROM flip_analysis)

add_executable(flip ${commands})
target_link_libraries(flip PRIVATE flip_cli_support CLI11::CLI11)
# CLI11 is slow to compile, so these files become one unit: keep their local names distinct.
set_target_properties(flip PROPERTIES UNITY_BUILD ${FLIP_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(flip PRIVATE $<$<CONFIG:Release>:-O1>)
if(NOT FLIP_SANITIZE)
  # flip starts before every compilation and every run, and loading libraries is most of its start-up.
  target_link_options(flip PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed LINKER:--gc-sections)
  add_dependencies(flip flip_source_plugin flip_add_sleds)
endif()

foreach(file IN ITEMS xray_exports.list calibrate/probe.c calibrate/probe_system.h)
  configure_file(${file} ${PROJECT_BINARY_DIR}/lib/flip/${file} COPYONLY)
  cmake_path(GET file PARENT_PATH folder)
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/flip/${folder})
endforeach()
install(TARGETS flip)
