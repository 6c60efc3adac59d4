#include "runtime/metrics/start.h"

#include <sched.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <map>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/settings.h"
#include "runtime/metrics/metrics.h"
#include "runtime/modules/registry.h"
#include "runtime/os/system.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {
namespace {

constexpr size_t kStackBytes = size_t{16} << 10;

struct Launch {
  std::array<const char*, 4> words;
  std::vector<const char*> environment;
  long plan_file = -1;
  std::vector<char> stacks = std::vector<char>(2 * kStackBytes);
};

int ExecHelper(void* argument) {
  const auto& launch = *static_cast<Launch*>(argument);
  if (launch.plan_file != STDIN_FILENO) Syscall(SYS_dup3, launch.plan_file, STDIN_FILENO, 0);
  Syscall(SYS_fcntl, STDIN_FILENO, F_SETFD, 0);
  Syscall(SYS_close, STDERR_FILENO);  // What the loader would say there is not the program's output.
  Syscall(SYS_execve, launch.words[0], launch.words.data(), launch.environment.data());
  return 1;
}

void RunChild(int (*function)(void*), char* stack_top, int exit_signal, void* argument) {
  const int child = clone(function, stack_top, CLONE_VM | CLONE_VFORK | exit_signal, argument);
  while (child > 0 && Syscall(SYS_wait4, child, nullptr, __WALL, nullptr) == -EINTR) {
  }
}

// A child that calls exec sends SIGCHLD when it ends, and the program's wait() can see it. So the helper is
// the child of one that does neither.
void RunHelper(Launch& launch) {
  const auto go_between = [](void* argument) {
    RunChild(ExecHelper, static_cast<Launch*>(argument)->stacks.data() + kStackBytes, SIGCHLD, argument);
    return 0;
  };
  RunChild(go_between, launch.stacks.data() + 2 * kStackBytes, 0, &launch);
}

std::string HelperPath() {
  const std::string& own_path = (*std::ranges::find_if(Modules(), &Module::is_flip))->path;
  return own_path.substr(0, own_path.rfind('/') + 1) + kPapiHelper;
}

[[noreturn]] void Refuse(const std::string& fault) { throw Error(kMetricsVariable + (": " + fault)); }

const MetricPlan& MakePlan(const std::string& names) {
  const std::string helper = HelperPath();
  if (Syscall(SYS_faccessat, AT_FDCWD, helper.c_str(), X_OK) < 0)
    Refuse(helper + " is missing; install PAPI and build FLIP again");

  Launch launch{.words = {helper.c_str(), "plan", names.c_str(), nullptr}, .environment = {}};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("LD_PRELOAD=")) launch.environment.push_back(*variable);
  }
  launch.environment.push_back(nullptr);

  const long file = launch.plan_file = Syscall(SYS_memfd_create, "flip-metrics", MFD_CLOEXEC);
  long result = file < 0 ? file : Syscall(SYS_ftruncate, file, sizeof(MetricPlan));
  // The mapping keeps this lock, which tells the helper that the plan is still in use.
  if (result >= 0) result = Syscall(SYS_flock, file, LOCK_SH);
  if (result >= 0) result = Syscall(SYS_mmap, nullptr, sizeof(MetricPlan), PROT_READ, MAP_SHARED, file, 0);
  if (result >= 0) RunHelper(launch);
  Syscall(SYS_close, file);
  if (result < 0) Refuse("cannot share memory with " + helper + ": " + std::string(ErrorText(result)));

  const auto& plan = *reinterpret_cast<const MetricPlan*>(result);
  if (!plan.finished) Refuse(helper + " has failed; run it with the argument `list` to see why");
  if (plan.error[0] != 0) Refuse(plan.error.data());
  return plan;
}

void Append(std::string& list, const MetricPlan::Metric& metric) {
  list.append(list.empty() ? "" : ", ").append(metric.name.data());
}

void WarnOfShortcomings(const MetricPlan& plan) {
  std::map<std::string_view, std::string> unavailable;
  std::string taking_turns;
  for (const MetricPlan::Metric& metric : plan.metrics()) {
    if (metric.why_unavailable[0] != 0) Append(unavailable[metric.why_unavailable.data()], metric);
    if (metric.takes_turns) Append(taking_turns, metric);
  }
  for (const auto& [reason, names] : unavailable)
    WarnLater({kMetricsVariable, ": cannot count ", names, ": ", reason});
  if (!taking_turns.empty()) {
    WarnLater({kMetricsVariable, ": too many events at once for this processor, so these take turns and ",
               "their values are estimates: ", taking_turns});
  }
}

}  // namespace

void StartMetrics(const Settings& settings) {
  if (settings.metrics.empty()) return;
  const MetricPlan& plan = MakePlan(settings.metrics);
  constexpr double kShareOfTarget = 0.3;
  constexpr double kLeastShare = 0.003;
  if (settings.target) {
    metrics.cpu_ns_per_opening_ns =
        static_cast<uint64_t>(1 / std::max(*settings.target * kShareOfTarget, kLeastShare));
  }
  WarnOfShortcomings(plan);
  metrics.plan = &plan;
  metrics.counting = plan.words() > 0;
}

}  // namespace flip::runtime
