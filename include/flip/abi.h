/* Programs include flip.h, not this file. */
#ifndef FLIP_ABI_H_
#define FLIP_ABI_H_

#include <stddef.h>

/* All that a program needs of libflip.so, which exports it as `flip_api_v1`. It never changes. */
struct flip_api {
  void (*begin_region)(const char* name, size_t size);
  void (*begin_phase)(const char* name, size_t size);
  void (*end)(const char* name, size_t size);
  void (*start)(void);
  void (*stop)(void);
  void (*snapshot)(void);
  const void* recording; /* An int. */
};

#endif /* FLIP_ABI_H_ */
