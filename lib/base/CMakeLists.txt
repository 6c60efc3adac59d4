# flip_base also runs inside the profiled program, so it uses only the standard library and what it links statically.
add_library(flip_base STATIC
  cxx_names/cxx_name.cc
  cxx_names/printer.cc
  demangle.cc
  elf_image.cc
  filter/advice.cc
  filter/declarations.cc
  filter/filter.cc
  filter/matchers.cc
  filter/nearest.cc
  filter/parser.cc
  filter/pattern_index.cc
  filter/rules.cc
  filter/scorep_parser.cc
  filter/scorep_words.cc
  filter/signature.cc
  filter/tau_parser.cc
  fortran_names.cc
  large_stack.cc
  mapped_file.cc
  name_query.cc
  patch_choice.cc
  patch_plan.cc
  run_id.cc
  quantity.cc settings.cc
  sled_map.cc
  spellings.cc
  text.cc)
include(cxx_names/llvm.cmake)

pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET GLOBAL libdw)
pkg_check_modules(LIBDW_HELPERS REQUIRED IMPORTED_TARGET libelf libzstd)
add_library(flip_sources STATIC dwarf_file.cc source_locator.cc)
target_link_libraries(flip_sources PUBLIC flip_base PRIVATE PkgConfig::LIBDW PkgConfig::LIBDW_HELPERS)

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
