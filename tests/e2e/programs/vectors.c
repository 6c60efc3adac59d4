// Arguments and results that fill whole vector registers: 512 bits with -mavx512f, otherwise 256.
#include "common.h"

#ifdef __AVX512F__
enum { kLanes = 8 };
#else
enum { kLanes = 4 };
#endif
typedef double Vector __attribute__((vector_size(kLanes * sizeof(double))));

TRACED Vector blend(Vector a, Vector b, Vector c, Vector d, Vector e, Vector f, Vector g, Vector h) {
  return a + b * 0.5 + c * 0.25 + d * 0.125 - e * 3 - f * 5 + g * 7 + h * 11;
}

TRACED Vector rotate(Vector a, Vector b, Vector c, Vector d, Vector e, Vector f, Vector g, Vector h) {
  return blend(b, c, d, e, f, g, h, a) * 0.5;
}

// Without sleds, so that a thread's first event has live vectors.
UNTRACED static void* compute(void* unused) {
  Vector v[8];
  for (int i = 0; i < 8 * kLanes; ++i) v[i / kLanes][i % kLanes] = 1.0 / (i + 3);
  unsigned long digest = 0;
  for (int i = 0; i < 100000; ++i) {
    v[i % 8] += 0.001;
    const Vector result = rotate(v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]);
    digest = hash(digest, &result, sizeof result);
  }
  printf("%lx\n", digest);
  return NULL;
}

int main(void) {
  compute(NULL);
  join(start_thread(compute, NULL));
}
