// One child process for each argument, with a region of that name.
#include <flip/flip.h>

#include "common.h"

TRACED void child(const char* name) {
  flip_region_begin(name);
  spin(1000);
  flip_region_end(name);
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    const pid_t pid = fork();
    REQUIRE(pid >= 0);
    if (pid == 0) {
      child(argv[i]);
      return 0;
    }
    REQUIRE(waitpid(pid, NULL, 0) == pid);
  }
  return 0;
}
