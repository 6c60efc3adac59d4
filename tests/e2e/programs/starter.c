// Usage: starter exec|spawn|fork VARIABLE=VALUE PROGRAM ARGS... Sets the variable and starts the program.
#include <spawn.h>

#include "common.h"

extern char** environ;

int main(int argc, char** argv) {
  putenv(argv[2]);
  pid_t child = 0;
  if (strcmp(argv[1], "spawn") == 0)
    REQUIRE(posix_spawnp(&child, argv[3], NULL, NULL, argv + 3, environ) == 0);
  if (strcmp(argv[1], "fork") == 0) child = fork();
  if (child == 0) REQUIRE(execvp(argv[3], argv + 3) == 0);
  return WEXITSTATUS(wait_for(child));
}
