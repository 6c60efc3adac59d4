# flip_base also runs inside the profiled program, so it uses the standard library only.
add_library(flip_base STATIC
  demangle.cc
  elf_image.cc
  filter/advice.cc
  filter/filter.cc
  filter/matchers.cc
  filter/parser.cc
  filter/pattern_index.cc
  filter/rules.cc
  filter/scorep_parser.cc
  filter/signature.cc
  filter/tau_parser.cc
  mapped_file.cc
  patch_choice.cc
  patch_plan.cc
  run_id.cc
  quantity.cc settings.cc
  sled_map.cc
  text.cc)

pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET GLOBAL libdw)
add_library(flip_sources STATIC source_locator.cc)
target_link_libraries(flip_sources PUBLIC flip_base PRIVATE PkgConfig::LIBDW)

if(NOT FLIP_SANITIZE)
  # With a private C++ library, it neither needs nor disturbs the program's.
  add_library(flip_source_plugin MODULE source_plugin.cc)
  target_link_libraries(flip_source_plugin PRIVATE flip_sources)
  target_link_options(flip_source_plugin PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/source_plugin.map)
  set_target_properties(flip_source_plugin PROPERTIES
    OUTPUT_NAME flip-sources
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/flip)
  install(TARGETS flip_source_plugin DESTINATION ${CMAKE_INSTALL_LIBDIR}/flip)
endif()
