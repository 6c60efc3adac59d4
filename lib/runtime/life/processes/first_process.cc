#include "runtime/life/processes/first_process.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <string>

#include "base/launch_marks.h"
#include "base/settings.h"
#include "runtime/os/system.h"
#include "runtime/os/warnings.h"
#include "runtime/output/run_directory.h"

namespace flip::runtime {
namespace {

struct Run {
  int first_pid;
  std::string output;
  std::string id;
};

constinit bool may_stop = true;
constinit const Run* own_run = nullptr;  // Only in the first process.
constinit std::atomic<bool> is_accounted_for = false;

void Explain(std::string_view reason) {
  if (own_run == nullptr || is_accounted_for || own_run->first_pid != ProcessId()) return;
  if (RunHasDirectory(own_run->output, own_run->id)) return;
  if (!is_accounted_for.exchange(true)) Print({own_run->output, " is not written: ", reason});
}

}  // namespace

void LookForFirstProcess() {
  const char* mark = getenv(kFirstProcessVariable);
  if (mark == nullptr) return;
  may_stop = mark == std::to_string(ProcessId());
  const char* output = getenv(kOutputVariable);
  const char* id = getenv(kRunVariable);
  if (may_stop && output != nullptr && id != nullptr) own_run = new Run{ProcessId(), output, id};
}

bool MayStopProgram() { return may_stop; }

void NoteFirstProfiledProgram(bool before_main) {
  is_accounted_for = true;
  // In place, since another thread may be reading the environment.
  if (char* mark = getenv(kFirstProcessVariable)) {
    std::fill_n(mark, std::strlen(mark), '0');
  } else if (before_main) {
    setenv(kFirstProcessVariable, "0", 1);
  }
}

void ExplainMissingProfile() {
  Explain(
      "no process with libflip.so in LD_PRELOAD has loaded code with sleds; build that code with flip cc, "
      "and let its process keep LD_PRELOAD and the FLIP_ variables");
}

void ExplainDroppedPreload() {
  Explain("the next program is started without libflip.so in LD_PRELOAD; put flip run directly before it");
}

}  // namespace flip::runtime
