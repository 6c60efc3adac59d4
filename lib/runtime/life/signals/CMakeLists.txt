flip_runtime_sources(AROUND_SLEDS fatal_signals.cc signal_actions.cc tick_events.cc)
