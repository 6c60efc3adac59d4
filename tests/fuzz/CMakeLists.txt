# Each fuzzer becomes BUILD/fuzz/NAME_fuzzer, with its first inputs in BUILD/fuzz/seeds/NAME.
set(seeds ${PROJECT_BINARY_DIR}/fuzz/seeds)

add_custom_target(fuzzers)

# flip_fuzzer(NAME library...)
function(flip_fuzzer name)
  add_executable(${name}_fuzzer ${name}_fuzzer.cc)
  set_target_properties(${name}_fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
  target_include_directories(${name}_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN})
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()

flip_fuzzer(filter flip_base)
target_sources(filter_fuzzer PRIVATE ../base/elf_builder.cc)
file(COPY seeds/filter DESTINATION ${seeds})

flip_fuzzer(symbol flip_base)
file(COPY seeds/symbol DESTINATION ${seeds})

flip_fuzzer(elf flip_base)
file(MAKE_DIRECTORY ${seeds}/elf)
add_custom_command(OUTPUT ${seeds}/elf/module.so
  COMMAND ${CMAKE_C_COMPILER} -Xclang -fxray-instrument -Xclang -fxray-instruction-threshold=1 -O2 -fPIC -shared
    -nostdlib -Wl,--build-id,-z,noseparate-code,-z,norelro ${CMAKE_CURRENT_SOURCE_DIR}/seed_module.c
    -o ${seeds}/elf/module.so
  DEPENDS seed_module.c)
target_sources(elf_fuzzer PRIVATE ${seeds}/elf/module.so)

flip_fuzzer(profile flip_report)
file(GLOB process_files ${PROJECT_SOURCE_DIR}/tests/format/fixtures/*/*.process)
file(COPY ${process_files} DESTINATION ${seeds}/profile)

flip_fuzzer(trace flip_format_reader)
file(COPY seeds/trace DESTINATION ${seeds})

flip_fuzzer(query flip_analysis)
file(COPY seeds/query DESTINATION ${seeds})

flip_fuzzer(metacg flip_report)
file(COPY seeds/metacg DESTINATION ${seeds})
