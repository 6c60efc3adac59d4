// A preloaded library like an I/O tracer: it counts the program's calls, and works only after its
// constructor.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

static int (*real_close)(int);
static int closes;

__attribute__((constructor)) static void begin(void) { real_close = dlsym(RTLD_NEXT, "close"); }
__attribute__((destructor)) static void end(void) { printf("%d closes\n", closes); }

int close(int descriptor) {
  ++closes;
  return real_close(descriptor);
}
