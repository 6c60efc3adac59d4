// Has no OpenMP itself. Runs a function of each plug-in, which it keeps out of the global scope.
#include <dlfcn.h>

#include "common.h"

int main(int argc, char** argv) {
  for (int i = 2; i < argc; ++i) {
    void* plugin = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
    REQUIRE(plugin != NULL);
    ((void (*)(void))dlsym(plugin, argv[1]))();
  }
  return 0;
}
