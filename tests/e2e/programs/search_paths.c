// dlopen searches by the RUNPATH and $ORIGIN of whoever calls it. This file is built as a program and, with
// -DLIBRARY, as a library of that program. Each of the two has a plug-in that only it can find.
#include <dlfcn.h>

#include "common.h"

static INLINED void try_plugin(const char* path, const char* entry) {
  void* plugin = dlopen(path, RTLD_NOW);
  if (plugin == NULL) {
    puts(dlerror());
    return;
  }
  REQUIRE(dlerror() == NULL);
  printf("%s: %ld\n", path, ((long (*)(long))dlsym(plugin, entry))(100000));
  dlclose(plugin);
}

static INLINED void try_plugins(const char* by_origin, const char* entry) {
  try_plugin("libone.so", "one_run");
  try_plugin("libtwo.so", "two_run");
  try_plugin(by_origin, entry);
}

#ifdef LIBRARY
TRACED void in_library(void) { try_plugins("$ORIGIN/plugins/libtwo.so", "two_run"); }
#else
void in_library(void);

int main(void) {
  try_plugins("$ORIGIN/plugins/libone.so", "one_run");
  in_library();
}
#endif
