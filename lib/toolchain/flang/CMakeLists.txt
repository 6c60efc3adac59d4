# The pass plug-in must be built from the headers of the very LLVM that Flang was built from.
find_program(FLIP_FLANG NAMES flang-22 flang flang-new DOC "The Flang to build a plug-in for")
if(FLIP_FLANG)
  file(REAL_PATH ${FLIP_FLANG} flang)
  cmake_path(GET flang PARENT_PATH flang_directory)
  cmake_path(SET llvm_headers NORMALIZE ${flang_directory}/../include)
endif()
if(NOT FLIP_FLANG OR NOT EXISTS ${llvm_headers}/llvm/Plugins/PassPlugin.h)
  message(STATUS "No Flang 22 or later with its LLVM's headers: flip cc will not take Flang")
  return()
endif()
file(STRINGS ${llvm_headers}/llvm/Config/llvm-config.h llvm_major REGEX "define LLVM_VERSION_MAJOR ")
string(REGEX MATCH "[0-9]+" llvm_major "${llvm_major}")

# LLVM's symbols come from the Flang that loads it.
add_library(flip_flang_plugin MODULE sled_pass.cc)
target_include_directories(flip_flang_plugin SYSTEM PRIVATE ${llvm_headers})
# Optimising would only lengthen the build. Without RTTI, it suits an LLVM that was built either way.
target_compile_options(flip_flang_plugin PRIVATE -O0 -fno-rtti -fno-exceptions)
set_target_properties(flip_flang_plugin PROPERTIES
  PREFIX ""
  OUTPUT_NAME flang-${llvm_major}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/flip)
install(TARGETS flip_flang_plugin DESTINATION ${CMAKE_INSTALL_LIBDIR}/flip)
