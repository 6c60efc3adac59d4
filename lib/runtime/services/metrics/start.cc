#include "runtime/services/metrics/start.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/settings.h"
#include "runtime/modules/loader.h"
#include "runtime/os/helper_process.h"
#include "runtime/os/system.h"
#include "runtime/os/warnings.h"
#include "runtime/services/metrics/metrics.h"

namespace flip::runtime {
namespace {

[[noreturn]] void Refuse(const std::string& fault) { throw Error(kMetricsVariable + (": " + fault)); }

const MetricPlan& MakePlan(const std::string& names) {
  const std::string helper = InstalledPath(kPapiHelper);
  if (Syscall(SYS_faccessat, AT_FDCWD, helper.c_str(), X_OK) < 0)
    Refuse(helper + " is missing; install PAPI and build FLIP again");

  HelperCall call{.words = {helper.c_str(), "plan", names.c_str()}};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("LD_PRELOAD=")) call.environment.push_back(*variable);
  }

  const std::span<const std::byte> output = RunHelper(std::move(call)).output;
  const auto* plan = reinterpret_cast<const MetricPlan*>(output.data());
  if (output.size() != sizeof(MetricPlan) || !plan->finished)
    Refuse(helper + " has failed; run it with the argument `list` to see why");
  if (plan->error[0] != 0) Refuse(plan->error.data());
  return *plan;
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
