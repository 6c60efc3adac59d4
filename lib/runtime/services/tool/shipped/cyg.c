// Passes FLIP's events on to the hooks of -finstrument-functions, which Score-P, TAU and uftrace implement.
//
//   --tool cyg:LIBRARY   loads the library that has them
//   --tool cyg           uses those that are linked into the program or preloaded

#include <dlfcn.h>
#include <flip/tool.h>
#include <gnu/lib-names.h>
#include <stdio.h>

typedef void Hook(const void* function, const void* call_site);

static Hook* enter_hook;
static Hook* exit_hook;

// glibc has hooks of its own, which do nothing.
static Hook* find_hook(void* library, const char* name) {
  void* hook = dlsym(library, name);
  return hook != dlsym(dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD), name) ? (Hook*)hook : NULL;
}

static const char* process_begin(const char* path) {
  static char fault[1024];
  void* library = *path != 0 ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : RTLD_DEFAULT;
  if (*path != 0 && library == NULL) {
    snprintf(fault, sizeof fault, "%s; give the library's path, as in cyg:/path/to/libhooks.so", dlerror());
    return fault;
  }
  enter_hook = find_hook(library, "__cyg_profile_func_enter");
  exit_hook = find_hook(library, "__cyg_profile_func_exit");
  if (enter_hook != NULL && exit_hook != NULL) return NULL;
  snprintf(
      fault, sizeof fault,
      "%s lacks __cyg_profile_func_enter or __cyg_profile_func_exit; name a library that has both, as in "
      "cyg:/path/to/libhooks.so",
      *path != 0 ? path : "the program");
  return fault;
}

// The hooks know a region only by its address.
static int region_registered(struct flip_tool_region* region) { return region->address != NULL; }

static void enter(const struct flip_tool_event* event) {
  enter_hook(event->region->address, event->call_site);
}

static void leave(const struct flip_tool_event* event) {
  // The hooks would take it for a call of this thread's.
  if ((event->flags & FLIP_TOOL_OTHER_THREAD) == 0) exit_hook(event->region->address, event->call_site);
}

const struct flip_tool flip_tool_definition = {.version = FLIP_TOOL_VERSION,
                                               .process_begin = process_begin,
                                               .region_registered = region_registered,
                                               .enter = enter,
                                               .exit = leave};
