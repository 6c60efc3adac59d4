#include "analysis/select/select.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "analysis/graph/load_graph.h"
#include "analysis/graph/requested_graph.h"
#include "analysis/select/filter_caveats.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/quantity.h"
#include "base/settings.h"
#include "base/text.h"

namespace flip::analysis::selection {
namespace {

std::optional<double> ParseCallCost(const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  constexpr double kMostNs = 1e12;
  double ns = 0;
  if (!absl::SimpleAtod(absl::StripSuffix(*text, "ns"), &ns) || std::isnan(ns) || ns <= 0 || ns > kMostNs) {
    throw Error("--cost-ns " + Quoted(*text) +
                " is not a positive number of nanoseconds, such as 100 or 9.5");
  }
  return ns;
}

std::optional<uint64_t> ParseMinDuration(const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  constexpr double kMostNs = 1e18;
  const std::optional<double> ns = ParseQuantity(*text, "--min-duration",
                                                 {{"ns", 1},
                                                  {"us", 1e3},
                                                  {"\u00b5s", 1e3},
                                                  {"ms", 1e6},
                                                  {"s", 1e9},
                                                  {"m", 60e9},
                                                  {"min", 60e9},
                                                  {"h", 3600e9}});
  if (!ns || *ns > kMostNs)
    Refuse("--min-duration", *text, "is not a time with a unit, such as 500us, 100ms or 1.5s");
  return std::llround(*ns);
}

// Every query calls a selector or names a set, so any other word can only be a file.
Picks ReadPicks(const std::vector<std::string>& patterns, const std::vector<std::string>& queries,
                const std::string& flag) {
  Picks picks{patterns, {}};
  for (const std::string& query : queries) {
    if ((query.empty() || query.find_first_of("(%") != std::string::npos) &&
        access(query.c_str(), F_OK) != 0) {
      picks.queries.push_back({query, flag});
    } else {
      picks.queries.push_back({std::string(AsText(MappedFile(query).bytes())), query});
    }
  }
  return picks;
}

Request ReadRequest(const Options& options) {
  const std::vector<std::string> strategies = StrategyNames();
  Request request{
      .target = options.target ? ParseTarget(*options.target, "--target") : std::nullopt,
      .strategy = static_cast<Strategy>(std::ranges::find(strategies, options.strategy) - strategies.begin()),
      .filter = options.evaluate,
      .min_duration_ns = ParseMinDuration(options.min_duration),
      .allow_gaps = options.allow_gaps,
      .keep = ReadPicks(options.keep, options.keep_queries, "--keep-query"),
      .drop = ReadPicks(options.drop, options.drop_queries, "--drop-query"),
      .why = options.why,
      .curve = options.curve};
  request.only_curve = !options.target && !request.choice_is_given();
  if (request.only_curve && (!options.curve || !options.output.empty() || !options.why.empty())) {
    throw Error("--target is required, such as --target 5%; --curve alone shows what each target buys");
  }
  return request;
}

bool IsElfFile(const std::string& path) {
  return IsRegularFile(path) && AsText(MappedFile(path).bytes()).starts_with(ELFMAG);
}

// The graph of the program, if there is no profile.
std::optional<CallGraph> BareGraph(const Options& options, const Request& request) {
  const bool has_program = std::ranges::any_of(options.profiles, IsElfFile);
  if (!has_program && !options.profiles.empty()) return std::nullopt;
  if (request.strategy != Strategy::kStatements || (!has_program && options.graph.empty())) {
    throw Error(
        "a PROFILE is required, which flip run writes; only --strategy statements can do with a program or "
        "--graph instead");
  }
  if (has_program && (options.profiles.size() > 1 || !options.graph.empty())) {
    throw Error("give a program alone, without profiles or --graph");
  }
  if (request.curve || options.target)
    throw Error("--target and --curve need a profile, which flip run writes");
  return has_program ? GraphOfProgram(options.profiles.front()) : ReadGraph(options.graph);
}

}  // namespace

Outcome Select(const Options& options, const Progress& progress) {
  Request request = ReadRequest(options);
  const Profiler profiler =
      ChooseProfiler(options.profiler.value_or(options.min_duration ? "flip" : "scorep"), options.calibration,
                     ParseCallCost(options.cost_ns), !options.surveys.empty());
  const std::optional<CallGraph> graph = BareGraph(options, request);
  if (!options.surveys.empty() && (graph || options.surveys.size() != options.profiles.size())) {
    throw Error("give --survey once for each PROFILE, in the same order");
  }
  std::vector<std::string> warnings;
  std::vector<Workload> workloads;
  if (!graph) {
    const bool uses_survey = profiler.costs.before_inlining;
    if (!uses_survey && !options.surveys.empty()) {
      warnings.emplace_back("The survey is not used, since this tool instruments after inlining");
    }
    const bool needs_graph = !options.allow_gaps || profiler.needs_every_exit() || uses_survey ||
                             request.choice_is_given() || !options.keep_queries.empty() ||
                             !options.drop_queries.empty();
    workloads = LoadWorkloads({options.profiles, uses_survey ? options.surveys : std::vector<std::string>{},
                               options.graph, needs_graph},
                              progress, warnings);
  }
  Plan plan = MakePlan(std::move(request), profiler, workloads, graph ? &*graph : nullptr);
  plan.warnings.insert(plan.warnings.begin(), warnings.begin(), warnings.end());
  if (!options.evaluate.empty())
    std::ranges::move(CaveatsOfFilter(plan.model, options.evaluate), std::back_inserter(plan.warnings));
  return {std::move(workloads), std::move(plan)};
}

}  // namespace flip::analysis::selection
