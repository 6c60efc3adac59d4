// A tool of known cost for -finstrument-functions. Like Score-P it takes an allow-list from
// SCOREP_FILTERING_FILE, and aborts at an exit that does not match the latest entry. It also replaces the
// program's clocks with one that only its hooks advance, so its cost is the same on every machine.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fnmatch.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { kVisitNs = 2000, kFilteredNs = 50, kSlots = 1 << 16, kMostPatterns = 1000, kMostDepth = 1000 };

static char patterns[kMostPatterns][200];
static int pattern_count;
static bool excludes_the_rest;
static struct {
  void* function;
  bool recorded;
} slots[kSlots];
static void* stack[kMostDepth];
static int depth;
static long visits;
static long now_ns;

__attribute__((constructor)) static void read_filter(void) {
  const char* path = getenv("SCOREP_FILTERING_FILE");
  FILE* file = path != NULL ? fopen(path, "r") : NULL;
  if (file == NULL) return;
  char line[300];
  while (pattern_count < kMostPatterns && fgets(line, sizeof line, file) != NULL) {
    excludes_the_rest |= strstr(line, "EXCLUDE *") != NULL;
    pattern_count += sscanf(line, " INCLUDE MANGLED %199s", patterns[pattern_count]) == 1;
  }
  fclose(file);
}

__attribute__((destructor)) static void tell_visits(void) { fprintf(stderr, "fact visits %ld\n", visits); }

static bool is_included(void* function) {
  Dl_info info;
  const char* name = dladdr(function, &info) && info.dli_sname != NULL ? info.dli_sname : "";
  for (int i = 0; i < pattern_count; ++i) {
    if (fnmatch(patterns[i], name, 0) == 0) return true;
  }
  return !excludes_the_rest;
}

static bool is_recorded(void* function) {
  const uintptr_t slot = (uintptr_t)function % kSlots;
  if (slots[slot].function != function) {
    slots[slot].function = function;
    slots[slot].recorded = is_included(function);
  }
  return slots[slot].recorded;
}

int clock_gettime(clockid_t clock, struct timespec* time) {
  (void)clock;
  *time = (struct timespec){.tv_sec = now_ns / 1000000000, .tv_nsec = now_ns % 1000000000};
  return 0;
}

void __cyg_profile_func_enter(void* function, void* call_site) {
  (void)call_site;
  now_ns += is_recorded(function) ? kVisitNs : kFilteredNs;
  if (!is_recorded(function)) return;
  if (depth == kMostDepth) abort();
  stack[depth++] = function;
  ++visits;
}

void __cyg_profile_func_exit(void* function, void* call_site) {
  (void)call_site;
  if (is_recorded(function) && (depth == 0 || stack[--depth] != function)) abort();
}
