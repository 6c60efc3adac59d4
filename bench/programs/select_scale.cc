// Selects from a generated program of 100,000 functions and a million calls between them.
//
//   select_scale SHAPE TARGET_PERCENT
//
// prints seconds, peak KiB, coverage and its upper bound. SHAPE is `layers`, `tangle` or `hubs`.

#include <sys/resource.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "analysis/select/plan.h"

namespace flip::analysis::selection {
namespace {

constexpr uint32_t kFunctions = 100'000;
constexpr uint32_t kCallersOfEach = 10;
constexpr uint32_t kLayerSize = 5000;

uint32_t PickCaller(const std::string& shape, uint32_t callee, std::mt19937_64& random) {
  if (random() % 10'000 == 0)
    return std::min<uint32_t>(callee + random() % 50, kFunctions - 1);  // Recursion.
  if (shape == "hubs") return random() % (1 + random() % (1 + random() % callee));
  if (shape == "tangle" || callee < kLayerSize) return random() % callee;
  return callee - kLayerSize + random() % std::min<uint32_t>(200, kLayerSize - callee % kLayerSize);
}

// Calls grow with the depth, and both they and the times spread over orders of magnitude.
Workload Generate(const std::string& shape) {
  std::mt19937_64 random(1);
  const auto power_of_ten = [&](double most) {
    return static_cast<uint64_t>(std::pow(10, most * static_cast<double>(random() % 1000) / 1000));
  };
  Recording run{"", {}, std::make_shared<CallGraph>(), {}};
  Profile& profile = run.profile;
  profile.processes.resize(1);
  profile.modules.push_back({"app", "", "", kFunctions});
  profile.functions.resize(kFirstRealFunction);
  profile.nodes.resize(1);
  run.matches.resize(kFirstRealFunction);
  run.graph->functions.resize(kFunctions);
  for (uint32_t index = 0; index < kFunctions; ++index) {
    Function& function = profile.functions.emplace_back();
    function.module = 0;
    function.name = function.symbol = "function_" + std::to_string(index);
    function.tier = format::Tier::kTimed;
    function.ran = true;
    function.figures.calls = {power_of_ten(3 + 2.0 * index / kFunctions), Calls::Kind::kExact};
    function.figures.self_ns = function.figures.total_ns = power_of_ten(7);
    profile.overhead.program_ns += function.figures.self_ns;
    run.matches.emplace_back(index);
    Node node{.function = kFirstRealFunction + index, .figures = function.figures};
    for (uint32_t count = 0; index > 0 && count < kCallersOfEach; ++count) {
      const uint32_t caller = PickCaller(shape, index, random);
      run.graph->functions[caller].calls.push_back({.callee = index, .direct = true});
      if (caller < index) node.parent = caller + 1;
    }
    profile.nodes.push_back(node);
  }
  return {std::move(run), std::nullopt};
}

void Measure(const std::string& shape, double target) {
  std::vector<Workload> workloads;
  workloads.push_back(Generate(shape));
  Request request;
  request.target = target;
  Profiler profiler;
  profiler.kind = ProfilerKind::kXray;
  profiler.costs.filtered_ns = profiler.costs.rule_ns = 0;

  const auto begin = std::chrono::steady_clock::now();
  const Plan plan = MakePlan(request, profiler, workloads);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - begin;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%f %ld %f %f\n", time.count(), usage.ru_maxrss, *plan.prediction.all.coverage,
              *plan.upper_bound);
}

}  // namespace
}  // namespace flip::analysis::selection

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: select_scale layers|tangle|hubs TARGET_PERCENT\n", stderr);
    return 2;
  }
  flip::analysis::selection::Measure(argv[1], std::stod(argv[2]) / 100);
}
