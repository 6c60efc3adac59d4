target_sources(flip_report PRIVATE output_file.cc protected_files.cc temporary_path.cc)
