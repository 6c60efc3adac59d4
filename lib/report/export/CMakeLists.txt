target_sources(flip_report PRIVATE archive.cc call_tree.cc callgrind.cc cube.cc cube_anchor.cc extrap.cc
  folded.cc hatchet.cc labels.cc pprof.cc speedscope.cc tau.cc threads.cc)

find_package(LibArchive REQUIRED)
find_library(FLIP_PUGIXML NAMES libpugixml.a pugixml REQUIRED)
find_path(FLIP_PUGIXML_INCLUDE pugixml.hpp REQUIRED)
find_path(FLIP_PROTOZERO_INCLUDE protozero/pbf_builder.hpp REQUIRED)
find_package(ZLIB REQUIRED) # libdw loads it anyway.

target_include_directories(flip_report SYSTEM PRIVATE ${LibArchive_INCLUDE_DIRS} ${ZLIB_INCLUDE_DIRS}
  ${FLIP_PUGIXML_INCLUDE} ${FLIP_PROTOZERO_INCLUDE})
target_link_libraries(flip_report PRIVATE ${LibArchive_LIBRARIES} ${FLIP_PUGIXML} ${ZLIB_LIBRARIES})
