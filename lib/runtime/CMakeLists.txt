# libflip.so runs inside the profiled program. It needs glibc alone, and exports only its API and interposers.

# The snapshot thread has no thread-local storage of its own to hold a canary.
set(no_canary -fno-stack-protector -U_FORTIFY_SOURCE)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(processor x86_64)
  set(no_vectors -mno-sse -mno-mmx)
  set(wide_swap -mcx16)
else()
  set(processor aarch64)
  set(no_vectors -mgeneral-regs-only)
endif()

# At a sled, vector registers hold the program's arguments and results.
add_library(flip_at_sleds OBJECT)
target_compile_options(flip_at_sleds PRIVATE ${no_canary} ${no_vectors})
add_library(flip_around_sleds OBJECT)
target_compile_options(flip_around_sleds PRIVATE ${no_canary} ${wide_swap})

if(FLIP_UNITY_BUILD)
  # Unlike one unit for each folder, this changes no instruction.
  foreach(target IN ITEMS flip_at_sleds flip_around_sleds)
    target_precompile_headers(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${PROJECT_SOURCE_DIR}/cmake/precompiled_runtime.h>")
  endforeach()
endif()

# Each folder lists its sources with this: those that can run at a sled, and the others.
set(runtime_objects flip)
function(flip_runtime_sources)
  cmake_parse_arguments(SOURCES "" "" "AT_SLEDS;AROUND_SLEDS" ${ARGN})
  target_sources(${runtime_objects}_at_sleds PRIVATE ${SOURCES_AT_SLEDS})
  if(SOURCES_AROUND_SLEDS)
    target_sources(${runtime_objects}_around_sleds PRIVATE ${SOURCES_AROUND_SLEDS})
  endif()
endfunction()

# The linker keeps the first copy of an inline function, so the objects without vector registers come first.
function(flip_add_runtime target table_of_services)
  add_library(${target} SHARED $<TARGET_OBJECTS:flip_at_sleds> $<TARGET_OBJECTS:flip_private_libc> ${ARGN}
    $<TARGET_OBJECTS:flip_around_sleds> ${table_of_services})
  target_link_libraries(${target} PRIVATE flip_policy flip_format_writer flip_base)
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  # Binding now keeps the loader's resolver, and its locks, away from sleds and signal handlers.
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc
    LINKER:--version-script=${exports} LINKER:--exclude-libs,ALL
    LINKER:-z,now LINKER:-z,nodelete LINKER:-z,defs LINKER:--gc-sections LINKER:--as-needed)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME flip LINK_DEPENDS ${exports})
endfunction()

flip_add_runtime(flip_runtime services.cc)
install(TARGETS flip_runtime LIBRARY)

# A room includes only those before it. hooks/ is one header.
foreach(room IN ITEMS os arch/${processor} modules budget record patch control watch output life)
  add_subdirectory(${room})
endforeach()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS services.cc)
file(STRINGS services.cc rows REGEX "^ +SERVICE\\(")
list(TRANSFORM rows REPLACE "^ +SERVICE\\(([a-z_0-9]+).*" "\\1")
foreach(service IN LISTS rows)
  add_subdirectory(services/${service})
endforeach()

# What `flip cc` links into programs and libraries.
foreach(source IN ITEMS patch/xray_link.c life/loading/plugin_start.c)
  cmake_path(GET source STEM name)
  add_library(flip_${name} OBJECT ${source})
  target_compile_options(flip_${name} PRIVATE ${no_canary} -Wno-prio-ctor-dtor)
  set(object ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/flip/${name}.o)
  add_custom_command(OUTPUT ${object}
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_OBJECTS:flip_${name}> ${object}
    DEPENDS flip_${name} $<TARGET_OBJECTS:flip_${name}>)
  add_custom_target(flip_${name}_copy ALL DEPENDS ${object})
  add_dependencies(flip_runtime flip_${name}_copy)
  install(FILES ${object} DESTINATION ${CMAKE_INSTALL_LIBDIR}/flip)
endforeach()
