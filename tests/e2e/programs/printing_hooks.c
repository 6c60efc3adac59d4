// Hooks for -finstrument-functions that print their arguments as offsets into a position-independent program.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

static void print(char sign, char* function, char* call_site) {
  Dl_info module;
  if (dladdr(function, &module) == 0) return;
  fprintf(stderr, "%c %td %td\n", sign, function - (char*)module.dli_fbase,
          call_site - (char*)module.dli_fbase);
}

void __cyg_profile_func_enter(void* function, void* call_site) { print('+', function, call_site); }
void __cyg_profile_func_exit(void* function, void* call_site) { print('-', function, call_site); }
