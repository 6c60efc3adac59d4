#include "runtime/life/other_runtimes.h"

#include <string_view>

#include "base/launch_marks.h"
#include "runtime/os/real_functions.h"
#include "runtime/os/valgrind.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {

bool IsGo(const Module& module) { return module.image && module.image->FindSection(".go.buildinfo"); }

bool IsSanitizer(const Module& module) {
  const std::string_view name = std::string_view(module.path).substr(module.path.rfind('/') + 1);
  return name.starts_with("libclang_rt.") || name.find("san.so") != std::string_view::npos;
}

Settings LimitUnderValgrind(Settings settings) {
  if (!IsUnderValgrind()) return settings;
  WarnLater({"under Valgrind FLIP only counts calls, and saves them at the end; for times, run without it"});
  settings.target = 0;
  settings.trace = settings.stress = settings.paused = false;
  settings.metrics.clear();
  settings.tool.clear();
  return settings;
}

// AddressSanitizer's shared library stops a program in which another comes first, lest that replace malloc.
// libflip.so does not, and passes on each call that it takes.
FLIP_EXPORT const char* __asan_default_options() { return kAsanAfterFlip; }

}  // namespace flip::runtime
