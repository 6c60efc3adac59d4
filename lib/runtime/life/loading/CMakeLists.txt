flip_runtime_sources(AROUND_SLEDS bindings.cc module_events.cc module_filter.cc unseen_plugins.cc)
