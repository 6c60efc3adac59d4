/* Regions, phases and control of FLIP, for C and C++. There is nothing to link: the calls do nothing unless
 * the program runs under FLIP. They may be made from any thread. See docs/regions.md and docs/live.md. */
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

/* 0 after flip_stop(), while switched off, and without FLIP. It makes no call. */
static FLIP_INLINE_ int flip_is_recording(void) {
  return flip_connection_ && __atomic_load_n((const int*)flip_connection_->recording, __ATOMIC_RELAXED);
}

/* Writes this process's profile so far, and waits until that is done. */
static FLIP_INLINE_ void flip_snapshot(void) { FLIP_CALL_(snapshot()); }

/* The rest does to this process what `flip ctl` does. None of it may be called in a signal handler. Those
 * with an int return 0, or -1 without FLIP and after a mistake, of which FLIP warns. */

/* Off rewrites every sled and ends sampling, so the program runs at full speed and its calls go uncounted. */
static FLIP_INLINE_ void flip_switch_off(void) { FLIP_CALL_(switch_off()); }
static FLIP_INLINE_ void flip_switch_on(void) { FLIP_CALL_(switch_on()); }

/* Drops what has been recorded so far. */
static FLIP_INLINE_ void flip_reset(void) { FLIP_CALL_(reset()); }

/* A percentage, such as 5 for 5%; 0 only counts and samples, and FLIP_TARGET_OFF times everything. */
static FLIP_INLINE_ int flip_set_target(double percent) {
  return flip_connection_ ? flip_connection_->set_target(percent) : -1;
}

/* Replaces the filter by the one in this file, or by none if `path` is null or empty. */
static FLIP_INLINE_ int flip_set_filter(const char* path) {
  return flip_connection_ ? flip_connection_->set_filter(path, path ? __builtin_strlen(path) : 0) : -1;
}

/* Holds every function of this name in FLIP_TIER_TIMED, FLIP_TIER_COUNTED or FLIP_TIER_OFF, whatever the
 * target and the filter say; FLIP_TIER_AUTO lets go. The name is a symbol, a qualified name with or without
 * its parameters, or that of a region that has begun before. */
static FLIP_INLINE_ int flip_pin(const char* name, int tier) {
  return flip_connection_ ? flip_connection_->pin(name, name ? __builtin_strlen(name) : 0, tier) : -1;
}

/* In percent, since the process started. Negative without FLIP. */
static FLIP_INLINE_ double flip_estimated_overhead(void) {
  return flip_connection_ ? flip_connection_->estimated_overhead() : -1;
}

#ifdef __cplusplus
}
#endif

#endif /* FLIP_FLIP_H_ */
