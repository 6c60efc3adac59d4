# What `flip cc` hands to GCC: a spec file, and the program that it puts between the compiler and the assembler.
set(directory ${PROJECT_BINARY_DIR}/lib/flip/gcc)

add_library(flip_gcc_filter OBJECT add_sleds.cc assembly.cc tight_loops.cc)
add_executable(flip_add_sleds main.cc $<TARGET_OBJECTS:flip_gcc_filter>)
set_target_properties(flip_add_sleds PROPERTIES OUTPUT_NAME flip-add-sleds RUNTIME_OUTPUT_DIRECTORY ${directory})
flip_unite_folders(flip_add_sleds)
# It starts for every file that is compiled, and under whatever LD_LIBRARY_PATH the user's GCC needs.
target_link_options(flip_add_sleds PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)

configure_file(sleds.specs ${directory}/sleds.specs COPYONLY)
configure_file(survey.specs ${directory}/survey.specs COPYONLY)
install(FILES sleds.specs survey.specs DESTINATION ${CMAKE_INSTALL_LIBDIR}/flip/gcc)
install(TARGETS flip_add_sleds DESTINATION ${CMAKE_INSTALL_LIBDIR}/flip/gcc)
