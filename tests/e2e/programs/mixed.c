// Calls code from every compiler: in the executable, in a library, and in the plug-in that argv[1] names.
#include <dlfcn.h>

#include "common.h"

void by_flang(long* x);
void in_library(long* x);

TRACED void callback(long* x) { *x += 2; }

int main(int argc, char** argv) {
  void* plugin = dlopen(argv[argc - 1], RTLD_NOW);
  REQUIRE(plugin != NULL);
  void (*in_plugin)(long*) = dlsym(plugin, "in_plugin");
  long x = 0;
  for (int i = 0; i < 10000; ++i) {
    by_flang(&x);
    in_library(&x);
    in_plugin(&x);
  }
  printf("%ld\n", x);
  return dlclose(plugin);
}
