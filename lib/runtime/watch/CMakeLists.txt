flip_runtime_sources(AROUND_SLEDS places.cc task_files.cc thread_watch.cc watcher.cc)
