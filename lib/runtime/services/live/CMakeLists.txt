flip_runtime_sources(AROUND_SLEDS controls.cc live.cc)

# The build tree has the layout of an installation.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/flip ${PROJECT_BINARY_DIR}/include/flip SYMBOLIC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/flip DESTINATION include)
