add_library(flip_toolchain STATIC compiler_call.cc compiler_family.cc libtool.cc link.cc nvcc.cc
  sled_exemptions.cc sled_flags.cc)
target_link_libraries(flip_toolchain PUBLIC flip_programs)

configure_file(xray_exports.list ${PROJECT_BINARY_DIR}/lib/flip/xray_exports.list COPYONLY)
install(FILES xray_exports.list DESTINATION ${CMAKE_INSTALL_LIBDIR}/flip)

if(NOT FLIP_SANITIZE)
  add_subdirectory(gcc)
  add_subdirectory(flang)
endif()
