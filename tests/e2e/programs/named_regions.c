// Runs a region for each argument, named after it. Each is a little longer than the one before.
#include <flip/flip.h>

#include "common.h"

TRACED void work(long steps) { spin(steps); }

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    flip_region_begin(argv[i]);
    work(500000L * (argc + i));
    flip_region_end(argv[i]);
  }
}
