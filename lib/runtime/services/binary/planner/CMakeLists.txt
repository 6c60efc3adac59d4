# Patches are planned in a process of their own, so that the profiled program never meets Zydis.
find_library(FLIP_ZYDIS Zydis REQUIRED)
find_path(FLIP_ZYDIS_INCLUDE_DIR Zydis/Zydis.h REQUIRED)

add_library(flip_patch_planner OBJECT
  code_file.cc code_map.cc decoder.cc entry_loops.cc mend.cc plan_cache.cc planner.cc stub_assembler.cc
  unwind_tables.cc windows.cc ../../../record/frame_rule.cc)
set_target_properties(flip_patch_planner PROPERTIES UNITY_BUILD ${FLIP_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(flip_patch_planner SYSTEM PRIVATE ${FLIP_ZYDIS_INCLUDE_DIR})
target_link_libraries(flip_patch_planner PUBLIC flip_base ${FLIP_ZYDIS})
add_executable(flip_plan_patches main.cc)
target_link_libraries(flip_plan_patches PRIVATE flip_patch_planner)
# It inherits the program's LD_LIBRARY_PATH, which may lead to an older C++ library.
target_link_options(flip_plan_patches PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
set_target_properties(flip_plan_patches PROPERTIES
  OUTPUT_NAME flip-plan-patches
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/flip
  INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(flip_runtime flip_plan_patches)
install(TARGETS flip_plan_patches DESTINATION ${CMAKE_INSTALL_LIBDIR}/flip)
