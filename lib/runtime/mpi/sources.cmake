foreach(name IN ITEMS linked_object rank_records routing wrappers)
  target_sources(flip_around_sleds PRIVATE ${CMAKE_CURRENT_LIST_DIR}/${name}.cc)
endforeach()
