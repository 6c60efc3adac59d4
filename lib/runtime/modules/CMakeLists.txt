flip_runtime_sources(AT_SLEDS branches.cc registry.cc AROUND_SLEDS linked_object.cc loader.cc)
