# flip_abseil: the parts of Abseil that the offline code uses.
#
# Loading a dozen shared libraries would double the time that a command takes to start. Abseil's own CMake package
# offers only those, so programs get the archives beside them. A module cannot: Debian's are not position-independent.

pkg_check_modules(ABSEIL REQUIRED absl_cleanup absl_flat_hash_map absl_str_format absl_strings)
add_library(flip_abseil INTERFACE)
target_include_directories(flip_abseil SYSTEM INTERFACE ${ABSEIL_INCLUDE_DIRS})

list(FILTER ABSEIL_LIBRARIES INCLUDE REGEX "^absl_")
set(abseil_files)
foreach(name IN LISTS ABSEIL_LIBRARIES)
  find_library(FLIP_${name} NAMES lib${name}.a ${name} HINTS ${ABSEIL_LIBRARY_DIRS} REQUIRED)
  mark_as_advanced(FLIP_${name})
  list(APPEND abseil_files ${FLIP_${name}})
endforeach()
set(is_module $<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>)
target_link_libraries(flip_abseil INTERFACE
  -Wl,--start-group "$<IF:${is_module},${ABSEIL_LINK_LIBRARIES},${abseil_files}>" -Wl,--end-group)
