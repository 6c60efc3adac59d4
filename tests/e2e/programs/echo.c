// Prints its arguments, each in angle brackets, and FLIP's variables. Exits with the number of arguments.
#include <stdio.h>
#include <string.h>

extern char** environ;

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) printf("<%s>", argv[i]);
  puts("");
  for (char** variable = environ; *variable != NULL; ++variable) {
    if (strncmp(*variable, "FLIP_", 5) == 0 || strncmp(*variable, "LD_", 3) == 0) puts(*variable);
  }
  return argc - 1;
}
