flip_unit_test(base_test
  SOURCES elf_builder.cc elf_test.cc filter_test.cc names_test.cc settings_test.cc
  LIBRARIES flip_base flip_sources)
# The source locator is tested on this file's own lines, at addresses counted from where it was loaded.
set_source_files_properties(elf_test.cc PROPERTIES COMPILE_OPTIONS -g1)
target_link_options(base_test PRIVATE -pie)
