target_sources(flip_analysis PRIVATE edges.cc input_files.cc load.cc members.cc process_list.cc
  profile.cc profile_files.cc source_names.cc sources.cc thread_roles.cc)
add_subdirectory(aggregates)
add_subdirectory(merge)
add_subdirectory(names)
