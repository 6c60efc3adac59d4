# One library of wrappers for each family of MPI that is found: lib/flip/libflip-mpi-{openmpi,mpich}.so.

set(FLIP_MPI_COMPILERS "mpicc;mpicc.openmpi;mpicc.mpich" CACHE STRING
  "The C compilers of the MPIs to build wrappers for; the first of each family is used")
add_custom_target(flip_mpi)

find_package(Python3 3.10 COMPONENTS Interpreter)
if(NOT Python3_FOUND OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  message(STATUS "No MPI wrappers: they need x86-64, and Python 3.10 to generate them")
  return()
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS generate.py calls.txt)

function(add_mpi_wrappers compiler)
  set(probe ${CMAKE_CURRENT_BINARY_DIR}/probe.c)
  file(WRITE ${probe} "#include <mpi.h>\n"
    "#if defined OPEN_MPI\nflip_family=openmpi\n#elif defined MPICH_NUMVERSION\nflip_family=mpich\n#endif\n")
  execute_process(COMMAND ${compiler} -E ${probe} OUTPUT_VARIABLE header ERROR_QUIET)
  if(NOT header MATCHES "flip_family=([a-z]+)")
    return()
  endif()
  set(family ${CMAKE_MATCH_1})
  set(target flip_mpi_${family})
  if(TARGET ${target})
    return()
  endif()
  string(REGEX MATCH "\"([^\"\n]*)/mpi\\.h\"" ignored "${header}")
  set(mpi_include ${CMAKE_MATCH_1})
  message(STATUS "MPI wrappers for ${family}, from ${mpi_include}/mpi.h")

  # Generated now, so that clang-tidy finds the header without a build.
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${family})
  file(WRITE ${generated}/mpi.i "${header}")
  execute_process(COMMAND ${Python3_EXECUTABLE} generate.py ${generated}/mpi.i ${generated}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)

  set(sources
    clock_offsets.cc communicators.cc completion.cc life.cc objects.cc operations.cc requests.cc traffic.cc transfers.cc)
  add_library(${target} MODULE ${generated}/hooks.cc ${generated}/wrappers.S ${sources})
  target_include_directories(${target} SYSTEM PRIVATE ${generated} ${mpi_include})
  target_compile_definitions(${target} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  # The snapshot thread runs some of it, without libc or a canary. A call of memcpy would also slow a poll down.
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -fno-rtti -fno-plt -fno-builtin -fno-stack-protector>)
  target_link_options(${target} PRIVATE -static-libgcc LINKER:-z,defs LINKER:-z,now LINKER:--as-needed)
  # One unit builds in half the time, and lets the hooks inline what they call.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON OUTPUT_NAME flip-mpi-${family}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/flip)
  install(TARGETS ${target} DESTINATION ${CMAKE_INSTALL_LIBDIR}/flip)
  add_dependencies(flip_mpi ${target})

  # Never built: it tells clang-tidy and editors the flags of the files in that unit.
  if(NOT TARGET flip_mpi_files)
    add_library(flip_mpi_files OBJECT EXCLUDE_FROM_ALL ${sources})
    target_include_directories(flip_mpi_files SYSTEM PRIVATE ${generated} ${mpi_include})
    target_compile_definitions(flip_mpi_files PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  endif()
endfunction()

foreach(compiler IN LISTS FLIP_MPI_COMPILERS)
  add_mpi_wrappers(${compiler})
endforeach()
