#include "analysis/counters/derived_metrics.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "base/text.h"

namespace flip::analysis {
namespace {

struct Value {
  double amount = 0;
  MetricBasis basis = MetricBasis::kMeasured;
  std::optional<double> error = 0;
};
using Input = std::optional<Value>;

std::optional<double> Combined(std::optional<double> a, std::optional<double> b, double factor_of_b = 1) {
  return a && b ? std::optional(std::hypot(*a, *b * factor_of_b)) : std::nullopt;
}

Input Sum(const Input& a, const Input& b) {
  if (!a || !b) return std::nullopt;
  return Value{a->amount + b->amount, std::max(a->basis, b->basis), Combined(a->error, b->error)};
}

// For a count that stands in for one of which it is only a part.
Input AsPart(Input input) {
  if (input) input->basis = std::max(input->basis, MetricBasis::kPartial);
  return input;
}

// The first of the least partial.
Input BestOf(std::initializer_list<Input> inputs) {
  return std::ranges::min(inputs, {}, [](const Input& input) {
    return input ? std::max(input->basis, MetricBasis::kEstimated) : MetricBasis::kUnavailable;
  });
}

class Inputs {
 public:
  Inputs(const MetricTotals& counters, const MetricValues& counts) : counters_(counters), counts_(counts) {}

  // The best of the counts that have one of these names.
  Input operator()(std::initializer_list<std::string_view> names) const {
    Input best;
    for (const std::string_view wanted : names) {
      for (size_t i = 0; i < counters_.metrics.size(); ++i) {
        // Without the name of its PMU, such as `perf::`.
        std::string_view name = counters_.metrics[i].name;
        if (const size_t colons = name.find("::"); colons != std::string_view::npos)
          name.remove_prefix(colons + 2);
        if (EqualsIgnoringCase(name, wanted)) best = BestOf({best, At(i)});
      }
    }
    return best;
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
    const MetricBasis basis = counters_.BasisOf(counts_.total_basis, metric);
    const Count& count = counts_.total[metric];
    return basis != MetricBasis::kUnavailable ? Input({count.value, basis, count.error}) : std::nullopt;
  }

  const MetricTotals& counters_;
  const MetricValues& counts_;
};

}  // namespace

std::vector<DerivedMetric> DeriveMetrics(const MetricTotals& counters, const MetricValues& counts) {
  if (counts.total_basis == MetricBasis::kUnavailable) return {};
  const Inputs count(counters, counts);
  const Input one = Value{1};
  const double time_s = static_cast<double>(counts.time_ns) / 1e9;
  const Input seconds = Value{time_s, counts.total_basis, time_s * counts.time_error};
  const Input instructions = count({"PAPI_TOT_INS", "INSTRUCTIONS", "PERF_COUNT_HW_INSTRUCTIONS"});
  const Input cycles = count({"PAPI_TOT_CYC", "CYCLES", "CPU-CYCLES", "PERF_COUNT_HW_CPU_CYCLES"});
  const Input flops = BestOf({count({"PAPI_FP_OPS"}), Sum(count({"PAPI_DP_OPS"}), count({"PAPI_SP_OPS"})),
                              AsPart(count({"PAPI_DP_OPS", "PAPI_SP_OPS"}))});
  const Input accesses = BestOf(
      {count({"PAPI_LST_INS"}), Sum(count({"PAPI_LD_INS"}), count({"PAPI_SR_INS"})), count({"PAPI_L1_DCA"})});
  const Input level1_misses = count({"PAPI_L1_DCM"});
  const Input microjoules =
      BestOf({count.SumOverSockets("rapl:::PACKAGE_ENERGY:"), count.SumOverSockets("powercap:::ENERGY_UJ:")});

  std::vector<DerivedMetric> derived;
  const auto ratio = [&](const char* key, const char* label, const char* unit, double scale,
                         const Input& above, const Input& below) {
    if (!above || !below || below->amount <= below->error.value_or(0)) return;
    const double quotient = above->amount / below->amount;
    std::optional<double> error = Combined(above->error, below->error, quotient);
    if (error) *error *= scale / below->amount;
    derived.push_back({key, label, unit, scale * quotient, error, std::max(above->basis, below->basis)});
  };
  ratio("cpus_used", "CPUs used", "", 1e-9, count({"TASK-CLOCK", "PERF_COUNT_SW_TASK_CLOCK"}), seconds);
  ratio("mips", "Instruction rate", "MIPS", 1e-6, instructions, seconds);
  ratio("ipc", "Instructions per cycle", "", 1, instructions, cycles);
  ratio("instructions_per_access", "Instructions per load or store", "", 1, instructions, accesses);
  ratio("mflops", "FLOP rate", "MFLOP/s", 1e-6, flops, seconds);
  ratio("flops_per_cycle", "FLOPs per cycle", "", 1, flops, cycles);
  // An instruction does as many operations as its vector has lanes, so the two are never mixed.
  ratio("fma_percent", "FLOPs in fused multiply-adds", "%", 100, count({"RETIRED_SSE_AVX_FLOPS:MAC_FLOPS"}),
        flops);
  ratio("fma_instruction_percent", "FMAs among floating-point instructions", "%", 100,
        count({"PAPI_FMA_INS"}), count({"PAPI_FP_INS"}));
  ratio("intensity", "Intensity (FLOPs per load or store)", "", 1, flops, accesses);
  ratio("l1_miss_percent", "L1 data miss rate", "%", 100, level1_misses,
        BestOf({count({"PAPI_L1_DCA"}), accesses}));
  ratio("l2_miss_percent", "L2 data miss rate", "%", 100, count({"PAPI_L2_DCM"}),
        BestOf({count({"PAPI_L2_DCA"}), level1_misses}));
  ratio("l3_miss_percent", "L3 miss rate", "%", 100, count({"PAPI_L3_TCM"}),
        count({"PAPI_L3_TCA", "PAPI_L2_TCM"}));
  ratio("tlb_miss_percent", "Data TLB miss rate", "%", 100,
        BestOf({count({"PAPI_TLB_DM"}), Sum(count({"DTLB-LOAD-MISSES"}), count({"DTLB-STORE-MISSES"}))}),
        accesses);
  ratio("branch_miss_percent", "Branch misprediction rate", "%", 100, count({"PAPI_BR_MSP", "BRANCH-MISSES"}),
        count({"PAPI_BR_INS", "BRANCHES", "BRANCH-INSTRUCTIONS"}));
  ratio("energy_j", "Energy of the sockets", "J", 1e-6, microjoules, one);
  ratio("power_w", "Mean power", "W", 1e-6, microjoules, seconds);
  ratio("mflop_per_j", "FLOPs per energy", "MFLOP/J", 1, flops, microjoules);
  return derived;
}

}  // namespace flip::analysis
