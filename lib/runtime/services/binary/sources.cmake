target_sources(flip_around_sleds PRIVATE services/binary/entry_check.cc services/binary/planner_call.cc services/binary/planning.cc os/helper_process.cc
  patch/bypasses.cc)
if(on_x86_64)
  target_sources(flip_around_sleds PRIVATE services/binary/find_object.cc patch/hooks.cc patch/moved_frames.cc)
endif()
