target_sources(flip_analysis PRIVATE device_findings.cc findings.cc)
