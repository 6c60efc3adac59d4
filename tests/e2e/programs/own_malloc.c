// The whole process allocates through functions with sleds, which notice if they are re-entered.
#include "common.h"

static _Alignas(4096) char arena[1 << 30];
static size_t used;
static _Thread_local volatile int inside;
static _Thread_local volatile long requests;

TRACED void* carve(size_t size, size_t alignment) {
  REQUIRE(!inside);
  inside = 1;
  ++requests;
  const size_t start = __atomic_fetch_add(&used, size + alignment + sizeof size, __ATOMIC_RELAXED);
  char* block = arena + (start + sizeof size + alignment - 1) / alignment * alignment;
  REQUIRE(block + size <= arena + sizeof arena);
  ((size_t*)block)[-1] = size;
  spin(100);
  inside = 0;
  return block;
}

TRACED void* malloc(size_t size) { return carve(size, 16); }
TRACED void free(void* block) { REQUIRE(!inside); }
UNTRACED void* calloc(size_t count, size_t size) { return carve(count * size, 16); }
UNTRACED void* aligned_alloc(size_t alignment, size_t size) { return carve(size, alignment); }

UNTRACED void* realloc(void* old, size_t size) {
  void* block = carve(size, 16);
  if (old == NULL) return block;
  const size_t old_size = ((size_t*)old)[-1];
  return memcpy(block, old, old_size < size ? old_size : size);
}

#ifdef REPLACES_INNER_NAMES  // As Chromium does.
UNTRACED void* __libc_malloc(size_t size) { return malloc(size); }
UNTRACED void* __libc_realloc(void* old, size_t size) { return realloc(old, size); }
UNTRACED void __libc_free(void* block) { free(block); }
#endif

TRACED void allocate(void) { free(malloc(8)); }

// Without sleds, so that the thread's first event comes while it is counting.
UNTRACED static void* count_requests(void* unused) {
  const long before = requests;
  for (int i = 0; i < 50000; ++i) allocate();
  return (void*)(requests - before);
}

int main(void) {
  printf("%ld\n", (long)count_requests(NULL));
  printf("%ld\n", (long)join(start_thread(count_requests, NULL)));
}
