flip_runtime_sources(AT_SLEDS cpu.cc run_apart.S signal_frame.cc signal_return.S)
