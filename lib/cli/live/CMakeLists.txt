target_sources(flip_cli_support PRIVATE activity.cc connection.cc ctl.cc discovery.cc ended_processes.cc
  requests.cc screen.cc
  status.cc top.cc top_view.cc)
