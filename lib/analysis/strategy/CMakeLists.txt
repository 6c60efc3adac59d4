target_sources(flip_analysis PRIVATE function_sets.cc imbalance.cc observations.cc query.cc refinement.cc
  statements.cc strategies.cc)
add_subdirectory(query)

# Programs get the archive, and a module the shared library, as with Abseil.
pkg_check_modules(RE2 REQUIRED re2)
find_library(FLIP_RE2 NAMES libre2.a re2 HINTS ${RE2_LIBRARY_DIRS} REQUIRED)
mark_as_advanced(FLIP_RE2)
target_include_directories(flip_analysis SYSTEM PRIVATE ${RE2_INCLUDE_DIRS})
target_link_libraries(flip_analysis PRIVATE
  "$<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>,${RE2_LINK_LIBRARIES},${FLIP_RE2}>")
