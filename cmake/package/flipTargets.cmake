# The targets of the FLIP in _flip_prefix, whose headers are in _flip_includes. _flip_scope may be GLOBAL.

add_executable(flip::flip IMPORTED ${_flip_scope})
set_target_properties(flip::flip PROPERTIES IMPORTED_LOCATION "${_flip_prefix}/bin/flip")

add_library(flip::headers INTERFACE IMPORTED ${_flip_scope})
set_target_properties(flip::headers PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${_flip_includes}")

# Each Fortran compiler has a format of its own for modules, so this one comes as source.
add_library(flip::fortran INTERFACE IMPORTED ${_flip_scope})
set_target_properties(flip::fortran PROPERTIES INTERFACE_SOURCES "${_flip_includes}/flip/flip.f90")
