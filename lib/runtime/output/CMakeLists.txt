flip_runtime_sources(
  AROUND_SLEDS kept_snapshot.cc mentions.cc module_copies.cc own_entries.cc presence.cc run_directory.cc
    snapshot.cc snapshot_thread.cc tail_records.cc thread_stack.cc trace_room.cc)
