/* Regions, phases and control of FLIP, for C and C++. There is nothing to link: the calls do nothing unless
 * the program runs under FLIP. They may be made from any thread. docs/regions.md is the manual. */
#ifndef FLIP_FLIP_H_
#define FLIP_FLIP_H_

#include <dlfcn.h>
#include <stddef.h>

#include "abi.h"

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __clang__
#define FLIP_NO_SLEDS_ __attribute__((xray_never_instrument, no_instrument_function))
#else
#define FLIP_NO_SLEDS_ __attribute__((no_instrument_function))
#endif
#define FLIP_INLINE_ __inline__ __attribute__((always_inline)) FLIP_NO_SLEDS_

/* One for each executable or library. Null without FLIP. */
extern const struct flip_api* flip_connection_;
__attribute__((weak, visibility("hidden"))) const struct flip_api* flip_connection_;

/* GCC has no attribute against sleds, but a function with such a symbol gets none. */
__attribute__((constructor(101), weak, visibility("hidden"))) FLIP_NO_SLEDS_ void flip_connect_(void) __asm__(
    "flip_connect_.cold");

/* A weak reference would not do: the linker sets it to null for good in an executable that is not PIE. */
void flip_connect_(void) {
  if (!flip_connection_) flip_connection_ = (const struct flip_api*)dlsym(NULL, "flip_api_v1");
  if (!flip_connection_) dlerror();
}

/* The empty statement rules out a tail call, which would end the caller first. */
#define FLIP_CALL_(call)        \
  do {                          \
    if (flip_connection_) {     \
      flip_connection_->call;   \
      __asm__ __volatile__(""); \
    }                           \
  } while (0)

/* A region is a node of the call tree. It lasts until the same thread ends it, in whatever function. Regions
 * nest. The name is copied, without trailing spaces. */
static FLIP_INLINE_ void flip_region_begin(const char* name) {
  FLIP_CALL_(begin_region(name, name ? __builtin_strlen(name) : 0));
}
static FLIP_INLINE_ void flip_region_end(const char* name) {
  FLIP_CALL_(end(name, name ? __builtin_strlen(name) : 0));
}

/* A phase is a region that also reports its shortest, mean and longest iteration. */
static FLIP_INLINE_ void flip_phase_begin(const char* name) {
  FLIP_CALL_(begin_phase(name, name ? __builtin_strlen(name) : 0));
}
static FLIP_INLINE_ void flip_phase_end(const char* name) { flip_region_end(name); }

/* Between flip_stop() and flip_start() no thread of the process adds calls, time or samples to the profile.
 * A process starts out recording. These do not nest. */
static FLIP_INLINE_ void flip_stop(void) { FLIP_CALL_(stop()); }
static FLIP_INLINE_ void flip_start(void) { FLIP_CALL_(start()); }

/* 0 after flip_stop(), and without FLIP. It makes no call. */
static FLIP_INLINE_ int flip_is_recording(void) {
  return flip_connection_ && __atomic_load_n((const int*)flip_connection_->recording, __ATOMIC_RELAXED);
}

/* Writes this process's profile so far, and waits until that is done. */
static FLIP_INLINE_ void flip_snapshot(void) { FLIP_CALL_(snapshot()); }

#ifdef __cplusplus
}
#endif

#endif /* FLIP_FLIP_H_ */
