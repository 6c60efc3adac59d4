#include "cli/select.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iostream>
#include <iterator>
#include <sstream>

#include "analysis/graph/load_graph.h"
#include "analysis/run/input_files.h"
#include "analysis/select/plan.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/quantity.h"
#include "base/settings.h"
#include "base/text.h"
#include "cli/graph.h"
#include "cli/warning.h"
#include "report/files/output_file.h"
#include "report/filters/filter_caveats.h"
#include "report/filters/selection_summary.h"
#include "report/filters/tool_filters.h"
#include "report/text/progress_bar.h"

namespace flip::cli {
namespace {

namespace selection = analysis::selection;
using selection::Strategy;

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
selection::Picks ReadPicks(const std::vector<std::string>& patterns, const std::vector<std::string>& queries,
                           const std::string& flag) {
  selection::Picks picks{patterns, {}};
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

selection::Request ReadRequest(const SelectOptions& options) {
  const std::vector<std::string> strategies = selection::StrategyNames();
  selection::Request request{
      .target = options.target ? ParseTarget(*options.target, "--target") : std::nullopt,
      .strategy = static_cast<Strategy>(std::ranges::find(strategies, options.strategy) - strategies.begin()),
      .filter = options.evaluate,
      .min_duration_ns = ParseMinDuration(options.min_duration),
      .allow_gaps = options.allow_gaps,
      .keep = ReadPicks(options.keep, options.keep_queries, "--keep-query"),
      .drop = ReadPicks(options.drop, options.drop_queries, "--drop-query"),
      .why = options.why,
      .curve = options.curve};
  const bool only_curve = options.curve && options.output.empty() && options.why.empty();
  if (!options.target && !request.choice_is_given() && !only_curve) {
    throw Error("--target is required, such as --target 5%; --curve alone shows what each target buys");
  }
  return request;
}

bool IsProgram(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_regular_file(path, error) &&
         AsText(MappedFile(path).bytes()).starts_with(ELFMAG);
}

// The graph of the program, if there is no profile.
std::optional<analysis::CallGraph> BareGraph(const SelectOptions& options,
                                             const selection::Request& request) {
  const bool has_program = std::ranges::any_of(options.profiles, IsProgram);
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
  return has_program ? GraphOfProgram(options.profiles.front()) : analysis::ReadGraph(options.graph);
}

void WriteSummary(const SelectOptions& options, const report::SelectionSummary& summary, std::ostream& out) {
  if (!options.target && !summary.plan.request.choice_is_given()) {
    summary.WriteCurve(out);
  } else {
    summary.WriteText(out);
  }
}

void Print(const SelectOptions& options, const selection::Plan& plan,
           const std::vector<selection::Workload>& workloads) {
  const bool to_file = !report::IsStandardOutput(options.output);
  const report::SelectionSummary summary{plan, workloads, to_file ? options.output : ""};
  const bool is_json = options.format == "json";
  const bool is_question = !options.evaluate.empty() || options.curve || !options.why.empty();
  // Standard output holds one thing only: JSON, or else the filter, or else the summary.
  const bool prints_filter = !to_file && !is_json && (!is_question || !options.output.empty());
  if (to_file || prints_filter) {
    report::WriteOutput(options.output, [&](std::ostream& out) {
      report::WriteToolFilter(plan.model, plan.choice.units, summary.OneLine(), out);
    });
  }
  for (const std::string& warning : summary.Warnings()) Warn(warning);
  if (prints_filter) {
    summary.WriteText(std::cerr);
    return;
  }
  report::WriteOutput("", [&](std::ostream& out) {
    if (is_json) {
      summary.WriteJson(out);
    } else {
      WriteSummary(options, summary, out);
    }
  });
}

// The plan lives only during `use(plan, workloads)`.
template <typename Use>
void WithPlan(const SelectOptions& options, bool shows_progress, Use use) {
  selection::Request request = ReadRequest(options);
  const selection::Tool tool = selection::ChooseTool(
      options.tool, options.calibration, ParseCallCost(options.cost_ns), !options.surveys.empty());
  const std::optional<analysis::CallGraph> graph = BareGraph(options, request);
  if (!options.surveys.empty() && (graph || options.surveys.size() != options.profiles.size())) {
    throw Error("give --survey once for each PROFILE, in the same order");
  }
  std::vector<std::string> warnings;
  std::vector<selection::Workload> workloads;
  if (!graph) {
    const bool uses_survey = tool.costs.before_inlining;
    if (!uses_survey && !options.surveys.empty()) {
      warnings.emplace_back("The survey is not used, since this tool instruments after inlining");
    }
    const bool needs_graph = !options.allow_gaps || tool.needs_every_exit() || tool.costs.before_inlining ||
                             request.choice_is_given() || !options.keep_queries.empty() ||
                             !options.drop_queries.empty();
    report::ProgressBar bar("Merging");
    workloads = selection::LoadWorkloads(
        {options.profiles, uses_survey ? options.surveys : std::vector<std::string>{}, options.graph,
         needs_graph},
        shows_progress ? bar.Listener() : analysis::Progress{}, warnings);
  }
  selection::Plan plan = selection::MakePlan(std::move(request), tool, workloads, graph ? &*graph : nullptr);
  plan.warnings.insert(plan.warnings.begin(), warnings.begin(), warnings.end());
  if (!options.evaluate.empty())
    std::ranges::move(report::CaveatsOfFilter(plan.model, options.evaluate),
                      std::back_inserter(plan.warnings));
  use(plan, workloads);
}

}  // namespace

std::vector<std::string> SelectToolNames() { return selection::ToolNames(); }

std::vector<std::string> SelectStrategyNames() { return selection::StrategyNames(); }

void Select(const SelectOptions& options) {
  WithPlan(options, true, [&](const auto& plan, const auto& workloads) { Print(options, plan, workloads); });
}

SelectionTexts SelectQuietly(const SelectOptions& options) {
  const analysis::InputFiles inputs;
  std::ostringstream filter;
  std::ostringstream json;
  std::ostringstream text;
  WithPlan(options, false, [&](const selection::Plan& plan, const auto& workloads) {
    const bool to_file = !report::IsStandardOutput(options.output);
    const report::SelectionSummary summary{plan, workloads, to_file ? options.output : ""};
    report::WriteToolFilter(plan.model, plan.choice.units, summary.OneLine(), filter);
    if (to_file) report::WriteOutput(options.output, [&](std::ostream& out) { out << filter.view(); });
    summary.WriteJson(json);
    WriteSummary(options, summary, text);
  });
  return {filter.str(), json.str(), text.str()};
}

}  // namespace flip::cli
