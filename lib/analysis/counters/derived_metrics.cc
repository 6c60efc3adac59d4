#include "analysis/counters/derived_metrics.h"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "base/text.h"

namespace flip::analysis {
namespace {

struct Value {
  double amount = 0;
  MetricBasis basis = MetricBasis::kMeasured;
};
using Input = std::optional<Value>;

Input Sum(const Input& a, const Input& b) {
  if (!a || !b) return std::nullopt;
  return Value{a->amount + b->amount, std::max(a->basis, b->basis)};
}

Input FirstOf(std::initializer_list<Input> inputs) {
  const Input* found = std::ranges::find_if(inputs, &Input::has_value);
  return found != inputs.end() ? *found : std::nullopt;
}

class Inputs {
 public:
  Inputs(const MetricTotals& counters, const MetricValues& counts) : counters_(counters), counts_(counts) {}

  // The first of an event's names that was counted.
  Input operator()(std::initializer_list<std::string_view> names) const {
    constexpr std::string_view kKernelPrefix = "perf::";
    for (const std::string_view wanted : names) {
      for (size_t i = 0; i < counters_.metrics.size(); ++i) {
        std::string_view name = counters_.metrics[i].name;
        if (StartsWithIgnoringCase(name, kKernelPrefix)) name.remove_prefix(kKernelPrefix.size());
        if (const Input input = At(i); input && EqualsIgnoringCase(name, wanted)) return input;
      }
    }
    return std::nullopt;
  }

  // Over all sockets. A subzone is part of its zone.
  [[nodiscard]] Input SumOverSockets(std::string_view prefix) const {
    Input sum;
    for (size_t i = 0; i < counters_.metrics.size(); ++i) {
      const std::string& name = counters_.metrics[i].name;
      if (!name.starts_with(prefix) || name.find("SUBZONE") != std::string::npos) continue;
      sum = Sum(sum.value_or(Value{}), At(i));
      if (!sum) break;
    }
    return sum;
  }

 private:
  [[nodiscard]] Input At(size_t metric) const {
    const MetricBasis basis = counters_.BasisOf(counts_, metric);
    return basis != MetricBasis::kUnavailable ? Input({counts_.total[metric], basis}) : std::nullopt;
  }

  const MetricTotals& counters_;
  const MetricValues& counts_;
};

}  // namespace

std::vector<DerivedMetric> DeriveMetrics(const MetricTotals& counters, const MetricValues& counts) {
  if (counts.basis == MetricBasis::kUnavailable) return {};
  const Inputs count(counters, counts);
  const Input one = Value{1};
  const Input seconds = Value{static_cast<double>(counts.time_ns) / 1e9};
  const Input instructions = count({"PAPI_TOT_INS", "INSTRUCTIONS", "PERF_COUNT_HW_INSTRUCTIONS"});
  const Input cycles = count({"PAPI_TOT_CYC", "CYCLES", "CPU-CYCLES", "PERF_COUNT_HW_CPU_CYCLES"});
  const Input flops = FirstOf({count({"PAPI_FP_OPS"}), Sum(count({"PAPI_DP_OPS"}), count({"PAPI_SP_OPS"})),
                               count({"PAPI_DP_OPS", "PAPI_SP_OPS"})});
  const Input accesses = FirstOf(
      {count({"PAPI_LST_INS"}), Sum(count({"PAPI_LD_INS"}), count({"PAPI_SR_INS"})), count({"PAPI_L1_DCA"})});
  const Input level1_misses = count({"PAPI_L1_DCM"});
  const Input microjoules = FirstOf(
      {count.SumOverSockets("rapl:::PACKAGE_ENERGY:"), count.SumOverSockets("powercap:::ENERGY_UJ:")});

  std::vector<DerivedMetric> derived;
  const auto ratio = [&](const char* key, const char* label, const char* unit, double scale,
                         const Input& above, const Input& below) {
    if (!above || !below || below->amount <= 0) return;
    derived.push_back(
        {key, label, unit, scale * above->amount / below->amount, std::max(above->basis, below->basis)});
  };
  ratio("cpus_used", "CPUs used", "", 1e-9, count({"TASK-CLOCK", "PERF_COUNT_SW_TASK_CLOCK"}), seconds);
  ratio("mips", "Instruction rate", "MIPS", 1e-6, instructions, seconds);
  ratio("ipc", "Instructions per cycle", "", 1, instructions, cycles);
  ratio("instructions_per_access", "Instructions per load or store", "", 1, instructions, accesses);
  ratio("mflops", "FLOP rate", "MFLOP/s", 1e-6, flops, seconds);
  ratio("flops_per_cycle", "FLOPs per cycle", "", 1, flops, cycles);
  ratio("fma_percent", "FLOPs in fused multiply-adds", "%", 200, count({"PAPI_FMA_INS"}), flops);
  ratio("intensity", "Intensity (FLOPs per load or store)", "", 1, flops, accesses);
  ratio("l1_miss_percent", "L1 data miss rate", "%", 100, level1_misses,
        FirstOf({count({"PAPI_L1_DCA"}), accesses}));
  ratio("l2_miss_percent", "L2 data miss rate", "%", 100, count({"PAPI_L2_DCM"}),
        FirstOf({count({"PAPI_L2_DCA"}), level1_misses}));
  ratio("l3_miss_percent", "L3 miss rate", "%", 100, count({"PAPI_L3_TCM"}),
        count({"PAPI_L3_TCA", "PAPI_L2_TCM"}));
  ratio("tlb_miss_percent", "Data TLB miss rate", "%", 100, count({"PAPI_TLB_DM"}), accesses);
  ratio("branch_miss_percent", "Branch misprediction rate", "%", 100, count({"PAPI_BR_MSP", "BRANCH-MISSES"}),
        count({"PAPI_BR_INS", "BRANCHES", "BRANCH-INSTRUCTIONS"}));
  ratio("energy_j", "Energy of the sockets", "J", 1e-6, microjoules, one);
  ratio("power_w", "Mean power", "W", 1e-6, microjoules, seconds);
  ratio("mflop_per_j", "FLOPs per energy", "MFLOP/J", 1, flops, microjoules);
  return derived;
}

}  // namespace flip::analysis
