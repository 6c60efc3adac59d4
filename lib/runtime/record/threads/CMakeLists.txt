flip_runtime_sources(AT_SLEDS events.cc observer.cc observer_cost.cc signal_stack.cc thread_life.cc thread_state.cc)
