// The routines that compilers call unasked, bound inside libflip.so. libc's use vector registers, which may
// hold the program's arguments, and the program may replace them, or malloc, by functions with sleds.

#include <stddef.h>

#define PRIVATE __attribute__((visibility("hidden"), used))

PRIVATE void* memmove(void* to, const void* from, size_t size) {
  unsigned char* out = to;
  const unsigned char* in = from;
  if (out > in && out < in + size) {
    while (size-- > 0) out[size] = in[size];
    return to;
  }
  typedef unsigned long __attribute__((may_alias, aligned(1))) Word;
  size_t done = 0;
  for (; done + sizeof(Word) <= size; done += sizeof(Word)) *(Word*)(out + done) = *(const Word*)(in + done);
  for (; done < size; ++done) out[done] = in[done];
  return to;
}

PRIVATE void* memcpy(void* to, const void* from, size_t size) { return memmove(to, from, size); }

PRIVATE void* memset(void* to, int value, size_t size) {
  unsigned char* out = to;
  while (size-- > 0) *out++ = (unsigned char)value;
  return to;
}

PRIVATE int memcmp(const void* left, const void* right, size_t size) {
  const unsigned char* a = left;
  const unsigned char* b = right;
  for (; size > 0; --size, ++a, ++b) {
    if (*a != *b) return *a - *b;
  }
  return 0;
}

PRIVATE void* memchr(const void* bytes, int value, size_t size) {
  for (const unsigned char* at = bytes; size > 0; --size, ++at) {
    if (*at == (unsigned char)value) return (void*)at;
  }
  return NULL;
}

PRIVATE size_t strlen(const char* text) {
  size_t length = 0;
  while (text[length] != 0) ++length;
  return length;
}

// The program's own allocator may not be ready before its constructors have run. So FLIP must never free what
// libc allocated for it: that comes from the program's allocator.
void* __libc_malloc(size_t size);
void* __libc_realloc(void* block, size_t size);
void __libc_free(void* block);

PRIVATE void* malloc(size_t size) { return __libc_malloc(size); }
PRIVATE void* realloc(void* block, size_t size) { return __libc_realloc(block, size); }
PRIVATE void free(void* block) { __libc_free(block); }
