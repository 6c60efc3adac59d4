#include "runtime/metrics/start.h"

#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/settings.h"
#include "runtime/metrics/metrics.h"
#include "runtime/modules/registry.h"
#include "runtime/os/helper_process.h"
#include "runtime/os/system.h"
#include "runtime/os/warnings.h"

namespace flip::runtime {
namespace {

std::string HelperPath() {
  const std::string& own_path = (*std::ranges::find_if(Modules(), &Module::is_flip))->path;
  return own_path.substr(0, own_path.rfind('/') + 1) + kPapiHelper;
}

[[noreturn]] void Refuse(const std::string& fault) { throw Error(kMetricsVariable + (": " + fault)); }

const MetricPlan& MakePlan(const std::string& names) {
  const std::string helper = HelperPath();
  if (Syscall(SYS_faccessat, AT_FDCWD, helper.c_str(), X_OK) < 0)
    Refuse(helper + " is missing; install PAPI and build FLIP again");

  HelperCall call{.words = {helper.c_str(), "plan", names.c_str()}, .as_descriptor = STDIN_FILENO};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("LD_PRELOAD=")) call.environment.push_back(*variable);
  }

  const long file = call.file = Syscall(SYS_memfd_create, "flip-metrics", MFD_CLOEXEC);
  long result = file < 0 ? file : Syscall(SYS_ftruncate, file, sizeof(MetricPlan));
  // The mapping keeps this lock, which tells the helper that the plan is still in use.
  if (result >= 0) result = Syscall(SYS_flock, file, LOCK_SH);
  if (result >= 0) result = Syscall(SYS_mmap, nullptr, sizeof(MetricPlan), PROT_READ, MAP_SHARED, file, 0);
  if (result >= 0) RunHelper(call);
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
