add_library(flip_format_writer STATIC writer.cc)

add_library(flip_format_reader STATIC profile_directory.cc reader.cc trace_cursor.cc trace_reader.cc)
target_link_libraries(flip_format_reader PUBLIC flip_base)
