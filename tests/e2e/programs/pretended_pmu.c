// Stands before libpfm, so that PAPI's table for any processor can run on a machine without its counters.
//
//   ANY_EVENT       one that the processor has
//   PRETEND_EVENT   an event with this text in its name counts page faults, and the others count nothing
//   PRETEND_PMUS    instead, events keep their encoding, and this folder holds the PMUs; each counter that
//                   is opened is printed to its file `opened`

#define _GNU_SOURCE
#include <dlfcn.h>
#include <glob.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(function) ((__typeof__(function)*)dlsym(RTLD_NEXT, #function))

int pfm_get_os_event_encoding(const char* name, int modes, pfm_os_t os, void* argument) {
  // A libpfm that is forced to one processor knows none of the kernel's general events.
  const int is_general = strncmp(name, "perf::", strlen("perf::")) == 0;
  const int result =
      REAL(pfm_get_os_event_encoding)(is_general ? getenv("ANY_EVENT") : name, modes, os, argument);
  if (result != PFM_SUCCESS || os == PFM_OS_NONE) return result;

  struct perf_event_attr* attributes = ((pfm_perf_encode_arg_t*)argument)->attr;
  const char* pretended = getenv("PRETEND_EVENT");
  if (pretended != NULL) {
    attributes->type = PERF_TYPE_SOFTWARE;
    attributes->config = strstr(name, pretended) != NULL ? PERF_COUNT_SW_PAGE_FAULTS : PERF_COUNT_SW_DUMMY;
  } else if (is_general) {
    attributes->type = PERF_TYPE_HARDWARE;
    attributes->config =
        strstr(name, "CYCLES") != NULL ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_HW_INSTRUCTIONS;
  }
  return result;
}

int glob(const char* pattern, int flags, int (*on_error)(const char*, int), glob_t* found) {
  char moved[4096];
  const char* folder = getenv("PRETEND_PMUS");
  snprintf(moved, sizeof moved, "%s/*/cpus", folder != NULL ? folder : "/nonexistent");
  return REAL(glob)(strstr(pattern, "event_source") != NULL ? moved : pattern, flags, on_error, found);
}

long syscall(long number, ...) {
  long words[6];
  va_list list;
  va_start(list, number);
  for (int i = 0; i < 6; ++i) words[i] = va_arg(list, long);
  va_end(list);

  struct perf_event_attr attributes;
  if (number == SYS_perf_event_open && getenv("PRETEND_PMUS") != NULL) {
    attributes = *(struct perf_event_attr*)words[0];
    char path[4096];
    snprintf(path, sizeof path, "%s/opened", getenv("PRETEND_PMUS"));
    FILE* opened = fopen(path, "a");
    fprintf(opened, "%u %llu\n", attributes.type, (unsigned long long)attributes.config);
    fclose(opened);
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_DUMMY;
    words[0] = (long)&attributes;
  }
  return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
