#include <flip/flip.h>

void step(void);

int main(void) {
  flip_region_begin("steps");
  for (int i = 0; i < 1000; ++i) step();
  flip_region_end("steps");
  return 0;
}
