target_sources(flip_report PRIVATE device_wording.cc wording.cc)
