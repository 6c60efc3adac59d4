target_sources(flip_cli_support PRIVATE refine.cc repeated_run.cc round_files.cc)
