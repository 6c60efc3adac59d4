# The package `flip`. BUILD/python is fit for PYTHONPATH.

find_package(Python3 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(Python3_Development.Module_FOUND)
  find_package(pybind11 QUIET CONFIG)
endif()
if(NOT pybind11_FOUND)
  if(FLIP_REQUIRE_PYTHON)
    message(FATAL_ERROR "The Python package needs pybind11 and the headers of Python 3.10 or later "
      "(pybind11-dev and python3-dev on Debian)")
  endif()
  message(STATUS "No pybind11, or no headers of Python 3.10 or later: the Python package is left out")
  return()
endif()

set(FLIP_PYTHON_VERSION ${Python3_VERSION_MAJOR}.${Python3_VERSION_MINOR} PARENT_SCOPE)
set(destination lib/python${Python3_VERSION_MAJOR}.${Python3_VERSION_MINOR}/site-packages/flip)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/flip)

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} flip/*.py flip/*.pyi flip/py.typed)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/flip)
foreach(file IN LISTS files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${CMAKE_CURRENT_BINARY_DIR}/${file} SYMBOLIC)
endforeach()
install(FILES ${files} DESTINATION ${destination})

Python3_add_library(flip_python_regions MODULE WITH_SOABI native/regions.c)
set_target_properties(flip_python_regions PROPERTIES OUTPUT_NAME _regions)

Python3_add_library(flip_python_native MODULE WITH_SOABI native/bindings.cc native/documents.cc)
set_target_properties(flip_python_native PROPERTIES OUTPUT_NAME _native INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(flip_python_native PRIVATE flip_report pybind11::headers)
target_compile_definitions(flip_python_native PRIVATE FLIP_VERSION="${PROJECT_VERSION}")
# These files only pass text along, and optimising pybind11 would double their time to compile.
target_compile_options(flip_python_native PRIVATE -O0)
# It exports nothing that another module's copy of a library could clash with.
target_link_options(flip_python_native PRIVATE LINKER:--as-needed LINKER:--gc-sections
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)

add_custom_target(flip_python)
add_dependencies(flip_python flip_python_regions flip_python_native)
install(TARGETS flip_python_regions flip_python_native DESTINATION ${destination})

configure_file(METADATA.in METADATA @ONLY)
