flip_runtime_sources(
  AT_SLEDS fast_path.S native_events.cc
  AROUND_SLEDS hooks.cc moved_frames.cc native_engine.cc sled_code.cc)
