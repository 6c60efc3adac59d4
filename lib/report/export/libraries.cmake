# The libraries of the exports. A shared libarchive would load a dozen others, for formats that FLIP does not write.
find_library(FLIP_LIBARCHIVE NAMES libarchive.a archive REQUIRED)
find_library(FLIP_PUGIXML NAMES libpugixml.a pugixml REQUIRED)
find_path(FLIP_LIBARCHIVE_INCLUDE archive_entry.h REQUIRED)
find_path(FLIP_PUGIXML_INCLUDE pugixml.hpp REQUIRED)
find_path(FLIP_PROTOZERO_INCLUDE protozero/pbf_builder.hpp REQUIRED)
find_package(ZLIB REQUIRED) # libdw loads it anyway.

target_include_directories(flip_report SYSTEM PRIVATE
  ${FLIP_LIBARCHIVE_INCLUDE} ${FLIP_PUGIXML_INCLUDE} ${FLIP_PROTOZERO_INCLUDE})
target_link_libraries(flip_report PRIVATE ${FLIP_LIBARCHIVE} ${FLIP_PUGIXML} ZLIB::ZLIB)
