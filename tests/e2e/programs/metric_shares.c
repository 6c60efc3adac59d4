// Hot functions whose page faults and sleeps are known, and have nothing to do with their time.

#define _GNU_SOURCE
#include <flip/flip.h>
#include <poll.h>
#include <sys/mman.h>

#include "common.h"

enum { kPages = 40000, kStride = 64 };

static INLINED char* fresh_pages(long pages) {
  const long bytes = pages * sysconf(_SC_PAGESIZE);
  char* memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(memory != MAP_FAILED);
  madvise(memory, bytes, MADV_NOHUGEPAGE);
  return memory;
}

TRACED void poke(volatile char* byte) { *byte = 1; }
TRACED void stir(void) {
  for (volatile int steps = 400; steps > 0;) steps = steps - 1;
}
TRACED void left(char* byte) { poke(byte); }
TRACED void right(char* byte) { poke(byte); }

// Strictly in turn, `left` touches three new pages and `right` one.
TRACED void fill(long pages) {
  const long page = sysconf(_SC_PAGESIZE);
  char* memory = fresh_pages(pages);
  for (long i = 0; i < pages; ++i) {
    for (long byte = 0; byte < page; byte += kStride) {
      (i % 4 < 3 ? left : right)(memory + i * page + byte);
      stir();
    }
  }
  munmap(memory, pages * page);
}

UNTRACED static void interleaves(void) { fill(kPages); }

TRACED void clear(char* memory, long bytes) { memset(memory, 1, bytes); }

// All faults come at once, from a library, between two long stretches without any.
UNTRACED static void bursts(void) {
  FOR_CPU_US(100000, stir());
  clear(fresh_pages(kPages), kPages * sysconf(_SC_PAGESIZE));
  FOR_CPU_US(100000, stir());
}

UNTRACED static void has_hot_regions(void) {
  const long page = sysconf(_SC_PAGESIZE);
  char* memory = fresh_pages(kPages);
  for (long byte = 0; byte < kPages * page; byte += 4 * kStride) {
    flip_region_begin("first touch");
    poke(memory + byte);
    flip_region_end("first touch");
    flip_region_begin("second touch");
    poke(memory + byte);
    flip_region_end("second touch");
  }
}

#ifdef _OPENMP
TRACED void step(char* memory, long page) {
#pragma omp parallel for num_threads(2)
  for (long i = 0; i < 400; ++i) poke(memory + i * page);
}

UNTRACED static void has_teams(void) {
  const long page = sysconf(_SC_PAGESIZE);
  char* memory = fresh_pages(kPages);
  for (long i = 0; i < kPages; i += 400) step(memory + i * page, page);
}
#endif

TRACED void nap(void) { REQUIRE(poll(NULL, 0, 1) == 0); }

UNTRACED static void sleeps(void) {
  for (int i = 0; i < 300; ++i) nap();
}

int main(int argc, char** argv) {
  CASE(interleaves)
  CASE(bursts)
  CASE(has_hot_regions)
#ifdef _OPENMP
  CASE(has_teams)
#endif
  CASE(sleeps)
  return 1;
}
