// Waits for FLIP's first snapshot in test.flip, then makes further ones impossible.
#include <fcntl.h>
#include <glob.h>
#include <sys/resource.h>

#include "common.h"

TRACED void before(void) {
  glob_t found;
  while (glob("test.flip/*.process", 0, NULL, &found) != 0) usleep(1000);
}

TRACED void after(void) { puts("finished"); }

UNTRACED static void fills_disk(void) {
  static const char kBlock[4096];
  before();
  const int file = open("filler", O_WRONLY | O_CREAT, 0666);
  while (write(file, kBlock, sizeof kBlock) > 0) continue;
  REQUIRE(errno == ENOSPC);
  after();
}

// A write past the limit raises SIGXFSZ, which would end the program.
UNTRACED static void limits_file_size(void) {
  before();
  REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){64, 64}) == 0);
  after();
}

int main(int argc, char** argv) {
  CASE(fills_disk)
  CASE(limits_file_size)
  return 1;
}
