/* Programs include flip.h, not this file. */
#ifndef FLIP_ABI_H_
#define FLIP_ABI_H_

#include <stddef.h>

#define FLIP_TARGET_OFF (-1.0)
enum { FLIP_TIER_AUTO = -1, FLIP_TIER_OFF, FLIP_TIER_COUNTED, FLIP_TIER_TIMED };

/* All that a program needs of libflip.so, which exports it as `flip_api_v1`. Its members never change. */
struct flip_api {
  void (*begin_region)(const char* name, size_t size);
  void (*begin_phase)(const char* name, size_t size);
  void (*end)(const char* name, size_t size);
  void (*start)(void);
  void (*stop)(void);
  void (*snapshot)(void);
  const void* recording; /* An int. */
  void (*switch_on)(void);
  void (*switch_off)(void);
  void (*reset)(void);
  int (*set_target)(double percent);
  int (*set_filter)(const char* path, size_t size);
  int (*pin)(const char* name, size_t size, int tier);
  double (*estimated_overhead)(void);
};

#endif /* FLIP_ABI_H_ */
