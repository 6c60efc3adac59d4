# The build tree has the layout of an installation.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/flip ${PROJECT_BINARY_DIR}/include/flip SYMBOLIC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/flip DESTINATION include)

target_sources(flip_at_sleds PRIVATE record/logical_stack.cc record/recorder_labels.cc)
target_sources(flip_around_sleds PRIVATE record/pauses.cc services/regions/api.cc services/regions/labels.cc services/regions/regions.cc)
