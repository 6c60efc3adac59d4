// mpi_host LIBRARY: has no MPI until it opens LIBRARY, whose symbols stay local.

#include <dlfcn.h>

int main(int argc, char** argv) {
  void* library = argc > 1 ? dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL) : 0;
  return library ? ((int (*)(const char*))dlsym(library, "run"))("") : 1;
}
