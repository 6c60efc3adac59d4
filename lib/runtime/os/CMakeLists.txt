flip_runtime_sources(
  AT_SLEDS clock.cc own_pages.cc system.cc tick_signal.cc tick_timer.cc valgrind.cc warnings.cc
  AROUND_SLEDS bare_thread.cc clock_rate.cc helper_process.cc kept_file.cc real_functions.cc sample_event.cc)

add_library(flip_private_libc OBJECT private_libc.c)
target_compile_options(flip_private_libc PRIVATE ${no_canary} ${no_vectors} -ffreestanding -fno-builtin
  $<$<C_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>)
