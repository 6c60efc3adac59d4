#include "runtime/services/metrics/helper/core_kinds.h"

#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <span>

namespace flip::papi {
namespace {

// From a list such as `0-7,16`.
cpu_set_t ReadCpus(const char* path) {
  cpu_set_t cpus{};
  std::ifstream file(path);
  for (int first = 0; file >> first; file.ignore()) {
    int last = first;
    if (file.peek() == '-') file.ignore() >> last;
    for (int cpu = first; cpu <= std::min(last, CPU_SETSIZE - 1); ++cpu) CPU_SET(cpu, &cpus);
  }
  return cpus;
}

// Only the PMUs of cores have the file `cpus`.
std::vector<CoreKind> FindCoreKinds() {
  std::vector<CoreKind> kinds;
  glob_t found{};
  if (glob("/sys/bus/event_source/devices/*/cpus", 0, nullptr, &found) == 0 && found.gl_pathc > 1) {
    for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
      CoreKind& kind = kinds.emplace_back();
      std::ifstream(std::filesystem::path(path).replace_filename("type")) >> kind.type;
      kind.cpus = ReadCpus(path);
    }
  }
  globfree(&found);
  std::ranges::sort(kinds, {}, &CoreKind::type);
  return kinds;
}

}  // namespace

const std::vector<CoreKind>& CoreKinds() {
  static const std::vector<CoreKind> kinds = FindCoreKinds();
  return kinds;
}

OnCoreKind::OnCoreKind(uint32_t type) {
  sched_getaffinity(0, sizeof before_, &before_);
  for (const CoreKind& kind : CoreKinds()) {
    if (kind.type == type) is_there_ = sched_setaffinity(0, sizeof kind.cpus, &kind.cpus) == 0;
  }
}

}  // namespace flip::papi
