# The tools that `flip run --tool` knows by name. Like any other, they need only flip/tool.h and libc.
foreach(tool cyg energy)
  add_library(flip_tool_${tool} MODULE ${tool}.c)
  target_compile_definitions(flip_tool_${tool} PRIVATE _GNU_SOURCE)
  set_target_properties(flip_tool_${tool} PROPERTIES PREFIX "" OUTPUT_NAME ${tool}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/flip/tools)
  install(TARGETS flip_tool_${tool} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/flip/tools)
endforeach()
