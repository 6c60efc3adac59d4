target_sources(flip_launchers PRIVATE launch.cc)
target_sources(flip_cli_support PRIVATE check.cc check_settings.cc)
