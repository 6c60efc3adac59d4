find_package(CLI11 REQUIRED)

add_compile_definitions(FLIP_VERSION="${PROJECT_VERSION}")

# What the commands share, and those that do more than one call.
add_library(flip_cli_support STATIC named_profile.cc profile_exemptions.cc text_size.cc)
target_link_libraries(flip_cli_support PUBLIC flip_report flip_toolchain)
target_precompile_headers(flip_cli_support REUSE_FROM flip_analysis)

# main.cc says why there are two programs.
add_executable(flip main.cc)
add_executable(flip_offline offline_main.cc)
add_library(flip_launchers OBJECT dispatch.cc)
target_compile_options(flip PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(flip_offline PROPERTIES
  OUTPUT_NAME flip-offline
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/flip
  INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(flip_offline PRIVATE flip_cli_support)
add_dependencies(flip flip_offline)

foreach(target IN ITEMS flip_launchers flip_offline)
  target_link_libraries(${target} PRIVATE flip_toolchain CLI11::CLI11)
  # CLI11 is slow to compile, so the files of each become one unit: keep their local names distinct.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${FLIP_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${target} PRIVATE $<TARGET_PROPERTY:flip,COMPILE_OPTIONS>)
endforeach()
foreach(target IN ITEMS flip flip_offline)
  target_link_libraries(${target} PRIVATE flip_launchers flip_toolchain)
  if(NOT FLIP_SANITIZE)
    # They run under whatever LD_LIBRARY_PATH the user's compiler or program needs.
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed LINKER:--gc-sections)
    add_dependencies(${target} flip_source_plugin flip_add_sleds)
  endif()
endforeach()

foreach(folder IN ITEMS commands launch calibrate refine live manual)
  add_subdirectory(${folder})
endforeach()

install(TARGETS flip)
# For builds that take the compiler as one word. main.cc looks at the name that it was started by.
# For LTO, CMake wants the compiler's archiver under the same prefix.
foreach(compiler IN ITEMS cc c++ gcc g++ gfortran clang clang++ flang icx icpx mpicc mpicxx mpic++ mpif77 mpif90 mpifort
    nvcc hipcc gcc-ar gcc-ranlib llvm-ar llvm-ranlib)
  file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  file(CREATE_LINK flip ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/flip-${compiler} SYMBOLIC)
  install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/flip-${compiler} DESTINATION ${CMAKE_INSTALL_BINDIR})
endforeach()
install(TARGETS flip_offline DESTINATION ${CMAKE_INSTALL_LIBDIR}/flip)

# flip_prints(FILE WORD...): installs what `flip WORD...` prints as share/FILE.
function(flip_prints file)
  cmake_path(GET file PARENT_PATH folder)
  set(output ${PROJECT_BINARY_DIR}/share/${file})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/${folder})
  add_custom_command(OUTPUT ${output} COMMAND flip_offline ${ARGN} > ${output} DEPENDS flip_offline VERBATIM)
  target_sources(flip_manual PRIVATE ${output})
  install(FILES ${output} DESTINATION share/${folder})
endfunction()

if(NOT CMAKE_CROSSCOMPILING AND NOT FLIP_SANITIZE)
  add_custom_target(flip_manual ALL)
  flip_prints(man/man1/flip.1 man)
  flip_prints(bash-completion/completions/flip completion bash)
  flip_prints(zsh/site-functions/_flip completion zsh)
endif()
