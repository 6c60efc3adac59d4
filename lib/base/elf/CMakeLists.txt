target_sources(flip_base PRIVATE debug_files.cc elf_image.cc patch_choice.cc patch_plan.cc sled_map.cc)

pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET GLOBAL libdw)
pkg_check_modules(LIBDW_HELPERS REQUIRED IMPORTED_TARGET GLOBAL libelf libzstd)
add_library(flip_sources STATIC debug_info.cc dwarf_entries.cc dwarf_file.cc source_locator.cc)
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
