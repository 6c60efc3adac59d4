// Call counts that owe nothing to FLIP. Link this file into a program with -fxray-instrument, which brings in
// compiler-rt's XRay runtime. With COUNT_ORACLE=FILE in the environment, the program writes one line
// `HEX_LINK_TIME_ADDRESS CALLS` to FILE for each function of the executable that ran.

#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define NO_SLEDS [[clang::xray_never_instrument]]

// Declared here because <xray/xray_interface.h> needs the C++ library's headers.
extern "C" {
void __xray_init();
int __xray_patch();
int __xray_set_handler(void (*handler)(int32_t, int));
size_t __xray_max_function_id();
uintptr_t __xray_function_address(int32_t id);
}

namespace {

constexpr int kEntryEvent = 0;
constexpr int kPatched = 1;

const char* output_path;
uint64_t* calls;  // By function id.

NO_SLEDS void Fail(const char* what) {
  dprintf(STDERR_FILENO, "count_oracle: cannot %s\n", what);
  _exit(1);
}

NO_SLEDS void Count(int32_t id, int event) {
  if (event == kEntryEvent) __atomic_fetch_add(&calls[id], 1, __ATOMIC_RELAXED);
}

NO_SLEDS void Start(int, char**, char** environment) {
  // getenv does not work yet.
  constexpr char kPrefix[] = "COUNT_ORACLE=";
  for (char** entry = environment; *entry != nullptr; ++entry) {
    if (strncmp(*entry, kPrefix, strlen(kPrefix)) == 0) output_path = *entry + strlen(kPrefix);
  }
  if (output_path == nullptr) return;

  __xray_init();
  // The program's own malloc may have sleds.
  void* memory = mmap(nullptr, (__xray_max_function_id() + 1) * sizeof *calls, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) Fail("allocate its counters");
  calls = static_cast<uint64_t*>(memory);
  if (__xray_set_handler(Count) == 0 || __xray_patch() != kPatched) Fail("patch the program");
}

[[gnu::used, gnu::section(".preinit_array")]] void (*const start)(int, char**, char**) = Start;

// The lowest priority that a program may use runs last.
NO_SLEDS [[gnu::destructor(101)]] void Finish() {
  if (output_path == nullptr) return;
  __xray_set_handler(nullptr);

  const uintptr_t load_bias = _r_debug.r_map->l_addr;
  const int file = open(output_path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
  if (file < 0) Fail("create its output");
  for (size_t id = 1; id <= __xray_max_function_id(); ++id) {
    const uint64_t count = __atomic_load_n(&calls[id], __ATOMIC_RELAXED);
    if (count == 0) continue;
    const uintptr_t address = __xray_function_address(static_cast<int32_t>(id)) - load_bias;
    if (dprintf(file, "%lx %lu\n", address, count) < 0) Fail("write its output");
  }
  close(file);
}

}  // namespace
