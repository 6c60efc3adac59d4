add_library(flip_format_writer STATIC writer.cc)
