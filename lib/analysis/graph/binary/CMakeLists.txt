target_sources(flip_analysis PRIVATE binary_graph.cc bodies.cc code_scan.cc
  indirect_calls.cc inlining.cc loops.cc module_file.cc)

find_library(FLIP_ZYDIS Zydis REQUIRED)
find_path(FLIP_ZYDIS_INCLUDE_DIR Zydis/Zydis.h REQUIRED)
mark_as_advanced(FLIP_ZYDIS FLIP_ZYDIS_INCLUDE_DIR)
target_include_directories(flip_analysis SYSTEM PRIVATE ${FLIP_ZYDIS_INCLUDE_DIR})
target_link_libraries(flip_analysis PRIVATE ${FLIP_ZYDIS} PkgConfig::LIBDW)
