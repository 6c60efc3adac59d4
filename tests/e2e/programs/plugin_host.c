// Usage: plugin_host CASE LIBONE LIBTWO. Link with -rdynamic.
#include <dlfcn.h>

#include "common.h"

typedef long Run(long calls);

long one_loads;
long two_loads;
long one_last_calls;

static char** paths;
static const char* const kEntries[] = {"one_run", "two_run"};

TRACED void* open_plugin(const char* path) {
  void* plugin = dlopen(path, RTLD_NOW);
  REQUIRE(plugin != NULL);
  return plugin;
}

TRACED long call_plugin(void* plugin, int which, long calls) {
  return ((Run*)dlsym(plugin, kEntries[which]))(calls);
}
TRACED void close_plugin(void* plugin) { REQUIRE(dlclose(plugin) == 0); }

UNTRACED static void left_open(void) {
  printf("%ld\n", call_plugin(open_plugin(paths[0]), 0, rounds_or(500000)));
}

UNTRACED static void both_open(void) {
  void* plugins[] = {open_plugin(paths[0]), open_plugin(paths[1])};
  for (int which = 0; which < 2; ++which) printf("%ld\n", call_plugin(plugins[which], which, 1000));
}

// The two have the same size, so the loader puts each where the other was.
UNTRACED static void in_turn(void) {
  void* previous = NULL;
  long reused = 0;
  for (int i = 0; i < 20; ++i) {
    const int which = i % 2;
    void* plugin = open_plugin(paths[which]);
    void* address = dlsym(plugin, kEntries[which]);
    reused += address == previous;
    previous = address;
    printf("%ld\n", call_plugin(plugin, which, 20000 * (which + 1)));
    close_plugin(plugin);
    REQUIRE(dlopen(paths[which], RTLD_NOW | RTLD_NOLOAD) == NULL);
  }
  tell("address_reused", reused);
}

// As when a plug-in is rebuilt while its host runs.
UNTRACED static void under_one_path(void) {
  for (int which = 0; which < 2; ++which) {
    REQUIRE(symlink(paths[which], "plugin.so") == 0);
    void* plugin = open_plugin("./plugin.so");
    printf("%ld\n", call_plugin(plugin, which, 200000 * (which + 1)));
    close_plugin(plugin);
    REQUIRE(unlink("plugin.so") == 0);
  }
}

TRACED void* worker(void* unused) {
  long sum = 0;
  for (int i = 0; i < 200; ++i) {
    void* plugin = open_plugin(paths[i % 2]);
    sum += call_plugin(plugin, i % 2, 200 * (i % 2 + 1));
    close_plugin(plugin);
  }
  return (void*)sum;
}

UNTRACED static void from_many_threads(void) {
  pthread_t threads[8];
  for (int i = 0; i < 8; ++i) threads[i] = start_thread(worker, NULL);
  for (int i = 0; i < 8; ++i) printf("%ld\n", (long)join(threads[i]));
  tell("one_init", one_loads);
  tell("one_fini", one_loads);
  tell("two_init", two_loads);
  tell("two_fini", two_loads);
}

UNTRACED static void hot_destructor(void) {
  one_last_calls = 5000000;
  close_plugin(open_plugin(paths[0]));
}

UNTRACED static void after_clearenv(void) {
  REQUIRE(clearenv() == 0);
  left_open();
}

int main(int argc, char** argv) {
  paths = argv + 2;
  CASE(left_open)
  CASE(both_open)
  CASE(in_turn)
  CASE(under_one_path)
  CASE(from_many_threads)
  CASE(hot_destructor)
  CASE(after_clearenv)
  return 1;
}
