target_sources(flip_cli_support PRIVATE completion.cc man_page.cc)
