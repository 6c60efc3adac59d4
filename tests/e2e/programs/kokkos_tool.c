// A user's tool for Kokkos, which prints what it hears.
#include <stdint.h>
#include <stdio.h>

struct Space {
  char name[64];
};

void kokkosp_init_library(int sequence, uint64_t version, uint32_t count, void* devices) {
  printf("init %lu\n", version);
}

void kokkosp_begin_parallel_for(const char* name, uint32_t device, uint64_t* id) {
  static uint64_t next = 40;
  printf("begin %s as %lu\n", name, *id = ++next);
}

// It calls its own entry point through the loader.
void kokkosp_begin_parallel_reduce(const char* name, uint32_t device, uint64_t* id) {
  kokkosp_begin_parallel_for(name, device, id);
}

void kokkosp_end_parallel_for(uint64_t id) { printf("end %lu\n", id); }

void kokkosp_allocate_data(struct Space space, const char* label, const void* data, uint64_t size) {
  printf("allocate %s %s %lu\n", space.name, label, size);
}

void kokkosp_begin_deep_copy(struct Space to, const char* to_label, const void* to_data, struct Space from,
                             const char* from_label, const void* from_data, uint64_t size) {
  printf("copy %s %s %s %s %lu\n", to.name, to_label, from.name, from_label, size);
}

void kokkosp_finalize_library(void) { puts("finalize"); }
