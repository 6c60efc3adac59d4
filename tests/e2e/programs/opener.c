// Usage: opener plain|deep|namespace LIBRARY [close]. Opens counted_library.c and lets it work.
#define _GNU_SOURCE
#include <dlfcn.h>

#include "common.h"

int main(int argc, char** argv) {
  const int flags = RTLD_LAZY | (strcmp(argv[1], "deep") == 0 ? RTLD_DEEPBIND : 0);
  void* library =
      strcmp(argv[1], "namespace") == 0 ? dlmopen(LM_ID_NEWLM, argv[2], flags) : dlopen(argv[2], flags);
  REQUIRE(library != NULL);
  ((void (*)(long))dlsym(library, "work_on_threads"))(rounds_or(100000));
  if (argc > 3) dlclose(library);
  puts("done");
}
