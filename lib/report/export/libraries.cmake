# The libraries of the exports.
find_package(LibArchive REQUIRED)
find_library(FLIP_PUGIXML NAMES libpugixml.a pugixml REQUIRED)
find_path(FLIP_PUGIXML_INCLUDE pugixml.hpp REQUIRED)
find_path(FLIP_PROTOZERO_INCLUDE protozero/pbf_builder.hpp REQUIRED)
find_package(ZLIB REQUIRED) # libdw loads it anyway.

target_include_directories(flip_report SYSTEM PRIVATE ${FLIP_PUGIXML_INCLUDE} ${FLIP_PROTOZERO_INCLUDE})
target_link_libraries(flip_report PRIVATE LibArchive::LibArchive ${FLIP_PUGIXML} ZLIB::ZLIB)
