# libflip.so runs inside the profiled program. It needs glibc alone, and exports only its interposers.

set(on_x86_64 OFF)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(on_x86_64 ON)
endif()

# The snapshot thread has no thread-local storage of its own to hold a canary.
add_compile_options(-fno-stack-protector -U_FORTIFY_SOURCE)

# Code that can run at a sled, where vector registers hold the program's arguments and results.
add_library(flip_at_sleds OBJECT
  os/clock.cc os/own_pages.cc os/system.cc os/tick_signal.cc os/tick_timer.cc os/warnings.cc
  modules/registry.cc
  record/call_tree.cc record/frame_rule.cc record/recorder.cc record/unwinder.cc
  record/threads/events.cc record/threads/signal_stack.cc record/threads/thread_state.cc
  patch/compiler_rt_events.cc)
target_sources(flip_at_sleds PRIVATE os/signal_frame.cc os/valgrind.cc)
add_library(flip_private_libc OBJECT os/private_libc.c)
target_compile_options(flip_private_libc PRIVATE -ffreestanding -fno-builtin
  $<$<C_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>)

add_library(flip_policy STATIC budget/budget.cc budget/policy.cc budget/sampling_pace.cc)

# The linker keeps the first copy of an inline function, so the objects without vector registers come first.
add_library(flip_runtime SHARED $<TARGET_OBJECTS:flip_at_sleds> $<TARGET_OBJECTS:flip_private_libc>)
add_library(flip_around_sleds OBJECT
  os/bare_thread.cc os/clock_rate.cc
  modules/loader.cc
  record/sampler.cc
  patch/code_pages.cc patch/compiler_rt_engine.cc patch/engine.cc
  control/calibration.cc control/controller.cc control/patcher.cc
  output/mentions.cc output/record_sources.cc output/run_directory.cc output/snapshot.cc output/snapshot_thread.cc
  output/thread_stack.cc
  output/own_entries.cc output/presence.cc output/trace_room.cc
  life/fatal_signals.cc life/module_events.cc life/module_filter.cc life/process_events.cc life/profiler.cc
  life/real_functions.cc life/signal_actions.cc life/thread_events.cc life/tick_events.cc)
target_sources(flip_around_sleds PRIVATE life/bindings.cc life/first_process.cc life/other_runtimes.cc
  life/preload.cc life/raw_exits.cc life/unseen_plugins.cc)
target_sources(flip_runtime PRIVATE $<TARGET_OBJECTS:flip_around_sleds>)

if(on_x86_64)
  target_sources(flip_at_sleds PRIVATE os/signal_return_x86_64.S patch/fast_path_x86_64.S patch/native_events.cc)
  target_sources(flip_around_sleds PRIVATE patch/native_engine.cc patch/sled_code.cc)
  target_sources(flip_around_sleds PRIVATE life/raw_exit_x86_64.S)
  target_compile_options(flip_at_sleds PRIVATE -mno-sse -mno-mmx)
  target_compile_options(flip_private_libc PRIVATE -mno-sse -mno-mmx)
  target_compile_options(flip_around_sleds PRIVATE -mcx16)
else()
  target_compile_options(flip_at_sleds PRIVATE -mgeneral-regs-only)
  target_compile_options(flip_private_libc PRIVATE -mgeneral-regs-only)
endif()

file(GLOB services CONFIGURE_DEPENDS */sources.cmake */*/sources.cmake)
foreach(service IN LISTS services)
  include(${service})
endforeach()

target_link_libraries(flip_runtime PRIVATE flip_policy flip_format_writer flip_base)
# Binding now keeps the loader's resolver, and its locks, away from sleds and signal handlers.
target_link_options(flip_runtime PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--exclude-libs,ALL
  LINKER:-z,now LINKER:-z,nodelete LINKER:-z,defs LINKER:--gc-sections LINKER:--as-needed)
set_target_properties(flip_runtime PROPERTIES OUTPUT_NAME flip LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS flip_runtime LIBRARY)

# What `flip cc` links into programs and libraries.
foreach(source IN ITEMS patch/xray_link.c life/plugin_start.c)
  cmake_path(GET source STEM name)
  add_library(flip_${name} OBJECT ${source})
  target_compile_options(flip_${name} PRIVATE -Wno-prio-ctor-dtor)
  set(object ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/flip/${name}.o)
  add_custom_command(OUTPUT ${object}
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_OBJECTS:flip_${name}> ${object}
    DEPENDS flip_${name} $<TARGET_OBJECTS:flip_${name}>)
  add_custom_target(flip_${name}_copy ALL DEPENDS ${object})
  install(FILES ${object} DESTINATION ${CMAKE_INSTALL_LIBDIR}/flip)
endforeach()
