# flip_base also runs inside the profiled program, so it uses only the standard library and what it links statically.
add_library(flip_base STATIC mapped_file.cc quantity.cc run_id.cc settings.cc text.cc)
add_subdirectory(elf)
add_subdirectory(names)
add_subdirectory(filter)
add_subdirectory(programs)
