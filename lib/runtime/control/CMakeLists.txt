flip_runtime_sources(
  AROUND_SLEDS calibration.cc controller.cc next_calls.cc orders.cc pacer.cc patcher.cc recording_switch.cc
               steering.cc)
