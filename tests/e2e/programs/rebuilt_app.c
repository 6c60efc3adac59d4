// With the library rebuilt_part.c. BUILD tells one build from the next.
#include <dlfcn.h>

#include "common.h"

#ifndef BUILD
#define BUILD 1
#endif

void part(void);

TRACED void never_called(void) { puts("never"); }

TRACED void work(int argc) {
  if (argc == BUILD + 100) never_called();
  part();
}

// Arguments: `wait` waits for the file `go`, `abort` aborts, and any other is a plug-in, which is then
// deleted.
int main(int argc, char** argv) {
  work(argc);
  for (int i = 1; i < argc; ++i) {
    if (strcmp(argv[i], "wait") == 0) {
      while (access("go", F_OK) != 0) usleep(1000);
    } else if (strcmp(argv[i], "abort") == 0) {
      abort();
    } else {
      void* plugin = dlopen(argv[i], RTLD_NOW);
      REQUIRE(plugin != NULL);
      ((void (*)(void))dlsym(plugin, "plugged"))();
      REQUIRE(dlclose(plugin) == 0 && unlink(argv[i]) == 0);
    }
  }
  return 0;
}
