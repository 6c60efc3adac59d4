target_sources(flip_around_sleds PRIVATE
  os/kept_file.cc output/kept_snapshot.cc
  life/confinement_events.cc life/fork_events.cc life/making_way.cc life/memory_locks.cc life/unpreload.cc
  life/raw_calls.cc)
