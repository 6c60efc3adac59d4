// A shared library. With -DPLUGIN=one, its functions are one_init, one_run, one_leaf and one_fini.
#include "common.h"

#define PASTE(prefix, suffix) prefix##_##suffix
#define EXPAND(prefix, suffix) PASTE(prefix, suffix)
#define NAME(suffix) EXPAND(PLUGIN, suffix)

// A host may define this to learn how often the library was loaded.
extern long NAME(loads) __attribute__((weak));
// And this to give the destructor work.
extern long NAME(last_calls) __attribute__((weak));

TRACED static long NAME(leaf)(long value) {
  spin(5);
  return value + 1;
}

TRACED long NAME(run)(long calls) {
  long sum = 0;
  for (long i = 0; i < calls; ++i) sum += NAME(leaf)(i);
  return sum;
}

TRACED __attribute__((constructor)) static void NAME(init)(void) {
  if (&NAME(loads) != NULL) ++NAME(loads);
}

TRACED __attribute__((destructor)) static void NAME(fini)(void) {
  if (&NAME(last_calls) != NULL && NAME(last_calls) > 0) NAME(run)(NAME(last_calls));
}
