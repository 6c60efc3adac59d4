target_sources(flip_report PRIVATE calibration.cc counters.cc devices.cc grid.cc heading.cc line_tables.cc
  marked_figures.cc mpi.cc off_core.cc page.cc phases.cc progress_bar.cc ranks.cc refinement.cc service_tables.cc stacks.cc
  table.cc terminal.cc text.cc)
