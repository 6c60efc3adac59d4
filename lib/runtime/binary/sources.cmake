target_sources(flip_around_sleds PRIVATE binary/planning.cc os/helper_process.cc)
if(on_x86_64)
  target_sources(flip_around_sleds PRIVATE binary/find_object.cc patch/hooks.cc patch/moved_frames.cc)
endif()
