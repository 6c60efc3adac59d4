target_sources(flip_launchers PRIVATE cc.cc run.cc)
target_sources(flip_offline PRIVATE calibrate.cc check.cc ctl.cc diff.cc export.cc flags.cc graph.cc manual.cc
  refine.cc report.cc select.cc top.cc waits.cc)
