# Finding, inspecting and starting programs. Only the commands do that, so it is no part of flip_base.
add_library(flip_programs STATIC process.cc program.cc)
target_link_libraries(flip_programs PUBLIC flip_base)
