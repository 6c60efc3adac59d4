# CPack runs this on the staged files: it moves them to where Debian's Python, zsh and man look.

if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()
set(usr "${CPACK_TEMPORARY_INSTALL_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}")

file(GLOB packages "${usr}/lib/python3.*/site-packages")
if(packages)
  file(MAKE_DIRECTORY "${usr}/lib/python3")
  file(RENAME "${packages}" "${usr}/lib/python3/dist-packages")
  cmake_path(GET packages PARENT_PATH versioned)
  file(REMOVE_RECURSE "${versioned}")
endif()

if(EXISTS "${usr}/share/man")
  file(RENAME "${usr}/share/zsh/site-functions" "${usr}/share/zsh/vendor-completions")
  execute_process(COMMAND gzip -9n "${usr}/share/man/man1/flip.1" COMMAND_ERROR_IS_FATAL ANY)
endif()
set(documents "${usr}/share/doc/${CPACK_PACKAGE_NAME}")
file(COPY_FILE "${documents}/LICENSE" "${documents}/copyright")
