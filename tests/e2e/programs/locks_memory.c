// Usage: locks_memory FLAGS MEGABYTES [raw]. Says what mlockall() has locked, with so much more memory
// mapped.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "phases.h"

static pthread_barrier_t all_there;
static char data[3 * 4096];

UNTRACED static void print_lock(const char* name, const void* address) {
  FILE* maps = fopen("/proc/self/smaps", "r");
  REQUIRE(maps != NULL);
  int is_inside = 0;
  for (char line[1000]; fgets(line, sizeof line, maps) != NULL;) {
    unsigned long begin, end;
    if (sscanf(line, "%lx-%lx ", &begin, &end) == 2) is_inside = (unsigned long)address - begin < end - begin;
    if (is_inside && strncmp(line, "VmFlags", 7) == 0)
      printf("%s: locked %d, on fault %d\n", name, strstr(line, " lo") != NULL, strstr(line, " lf") != NULL);
  }
  fclose(maps);
}

UNTRACED static void tell_locked_kb(void) {
  FILE* status = fopen("/proc/self/status", "r");
  long kb;
  for (char line[256]; fgets(line, sizeof line, status) != NULL;) {
    if (sscanf(line, "VmLck: %ld", &kb) == 1) tell("locked_kb", kb);
  }
  fclose(status);
}

UNTRACED static void* map(size_t bytes) {
  void* pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(pages != MAP_FAILED);
  return pages;
}

TRACED void* worker(void* unused) {
  before();
  pthread_barrier_wait(&all_there);
  return NULL;
}

UNTRACED static void* idle(void* has_begun) {
  sem_post(has_begun);
  for (;;) pause();
}

UNTRACED static void start_idler(void) {
  static sem_t has_begun;
  pthread_t thread;
  pthread_attr_t tiny;
  pthread_attr_init(&tiny);
  pthread_attr_setstacksize(&tiny, PTHREAD_STACK_MIN);
  REQUIRE(sem_init(&has_begun, 0, 0) == 0 && pthread_create(&thread, &tiny, idle, &has_begun) == 0);
  sem_wait(&has_begun);
}

int main(int argc, char** argv) {
  const int flags = atoi(argv[1]);
  void* earlier = map((atol(argv[2]) << 20) + 4096);
  if (getenv("EARLY_PLUGIN") != NULL) REQUIRE(dlopen(getenv("EARLY_PLUGIN"), RTLD_NOW) != NULL);
  for (int i = 0; i < rounds_or(0); ++i) start_idler();
  errno = 0;
  const long result = argc > 3 ? syscall(SYS_mlockall, flags) : mlockall(flags);
  printf("result %ld, errno %d\n", result, errno);

  enum { kThreads = 4 };
  pthread_t threads[kThreads];
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 128 << 10);
  pthread_barrier_init(&all_there, NULL, kThreads);
  for (int i = 0; i < kThreads; ++i) REQUIRE(pthread_create(&threads[i], &small, worker, NULL) == 0);
  for (int i = 0; i < kThreads; ++i) join(threads[i]);
  after();
  if (getenv("PLUGIN") != NULL) REQUIRE(dlopen(getenv("PLUGIN"), RTLD_NOW) != NULL);

  print_lock("code", main);
  print_lock("libc", fopen);
  print_lock("data", data + 4096);
  print_lock("stack", &small);
  print_lock("earlier", earlier);
  print_lock("later", map(4096));
  tell_locked_kb();
  tell_resident_kb();

  printf("again %d\n", mlockall(MCL_CURRENT));
  print_lock("after MCL_CURRENT alone", map(4096));
}
