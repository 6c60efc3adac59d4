target_sources(flip_policy PRIVATE control/history.cc)
target_sources(flip_around_sleds PRIVATE
  control/orders.cc control/recording_switch.cc control/steering.cc output/baseline.cc
  services/live/controls.cc services/live/server.cc)
