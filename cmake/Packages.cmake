# What other builds find FLIP by, and the .deb. No installed file holds the prefix, so an installation can move.

include(CMakePackageConfigHelpers)

set(package ${CMAKE_CURRENT_LIST_DIR}/package)
foreach(name IN ITEMS flipConfig flipInstrument flipTargets)
  configure_file(${package}/${name}.cmake lib/cmake/flip/${name}.cmake COPYONLY)
endforeach()
write_basic_package_version_file(lib/cmake/flip/flipConfigVersion.cmake COMPATIBILITY SameMinorVersion)
foreach(name IN ITEMS flip flip-runtime)
  configure_file(${package}/${name}.pc.in lib/pkgconfig/${name}.pc @ONLY)
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/cmake ${PROJECT_BINARY_DIR}/lib/pkgconfig DESTINATION lib)

# Debian and PyPI each have another package called flip.
set(CPACK_PACKAGE_NAME flip-profiler)
set(documents share/doc/${CPACK_PACKAGE_NAME})
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION ${documents})
install(DIRECTORY docs DESTINATION ${documents})
# The licences of what is compiled in, where the system keeps them as Debian does.
foreach(library IN ITEMS libabsl-dev libcli11-dev libjs-chart.js libotf2-trace-dev libprotozero-dev
    libpugixml-dev libre2-dev libxxhash-dev llvm-22-dev nlohmann-json3-dev pybind11-dev)
  install(FILES /usr/share/doc/${library}/copyright DESTINATION ${documents}/licenses RENAME ${library} OPTIONAL)
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "FLIP maintainers" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "FLIP counts every call, times as many functions as an overhead target pays for,
and samples the rest. From one run it writes a filter for Score-P and other tools.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONFLICTS flip)  # It converts line endings, and is /usr/bin/flip too.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | clang")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "g++, gfortran, bash-completion")
if(FLIP_PYTHON_VERSION)
  # The command works without it.
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", python${FLIP_PYTHON_VERSION}, python3-pandas")
endif()
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/DebianLayout.cmake)
include(CPack)
