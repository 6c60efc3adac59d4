flip_runtime_sources(AROUND_SLEDS asker.cc copies.cc kokkos.cc nvtx.cc ranges.cc)

# The libraries that Kokkos and NVTX load as their tool.
foreach(interface kokkos nvtx)
  add_library(flip_${interface} MODULE entry_points.c)
  target_compile_definitions(flip_${interface} PRIVATE FLIP_FOR_${interface})
  set_target_properties(flip_${interface} PROPERTIES OUTPUT_NAME flip-${interface}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/flip)
  add_dependencies(flip_runtime flip_${interface})
  install(TARGETS flip_${interface} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/flip)
endforeach()
