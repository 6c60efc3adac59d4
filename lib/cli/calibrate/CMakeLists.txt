target_sources(flip_cli_support PRIVATE calibrate.cc probe.cc)

foreach(file IN ITEMS probe.c probe_system.h)
  configure_file(${file} ${PROJECT_BINARY_DIR}/lib/flip/calibrate/${file} COPYONLY)
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/flip/calibrate)
endforeach()
