flip_runtime_sources(AT_SLEDS registry.cc AROUND_SLEDS linked_object.cc loader.cc)
