__attribute__((noinline, used)) void step(void) {
  for (volatile int i = 0; i < 10000; ++i) {
  }
}
