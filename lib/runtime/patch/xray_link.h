// compiler-rt's functions are hidden inside the executable. xray_link.c is linked in beside them, and hands
// their addresses to libflip.so. Programs keep the object that they were linked with, so only add to the end.
#pragma once

#include <stddef.h>  // NOLINT(modernize-deprecated-headers): C includes this too.
#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

// NOLINTBEGIN(modernize-redundant-void-arg)
struct flip_xray_functions {
  size_t size;  // Of this struct.
  int (*set_handler)(void (*handler)(int32_t id, int event));
  int (*patch_function)(int32_t id);
  int (*unpatch_function)(int32_t id);
  int (*patch)(void);
  uintptr_t (*function_address)(int32_t id);
  size_t (*max_function_id)(void);

  // Null before Clang 20, whose runtime knows only the executable.
  size_t (*num_objects)(void);
  int (*patch_object)(int32_t object);
  size_t (*max_function_id_in_object)(int32_t object);

  // The trampolines, for calibration.
  void (*function_entry)(void);
  void (*function_exit)(void);
};
// NOLINTEND(modernize-redundant-void-arg)
