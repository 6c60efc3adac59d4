#include "cli/refine/refine.h"

#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <functional>
#include <iostream>
#include <set>

#include "analysis/graph/load_graph.h"
#include "analysis/run/input_files.h"
#include "analysis/select/model/profiler_costs.h"
#include "analysis/strategy/refinement.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "cli/dispatch.h"
#include "cli/named_profile.h"
#include "cli/refine/repeated_run.h"
#include "cli/refine/round_files.h"
#include "report/files/output_file.h"
#include "report/filters/scorep_filter.h"
#include "report/incomplete.h"
#include "report/text/refinement.h"

namespace flip::cli {
namespace {

namespace fs = std::filesystem;
namespace strategy = analysis::strategy;
using analysis::FunctionId;
using Matches = std::vector<std::optional<analysis::GraphIndex>>;

constexpr uint64_t kFewSamples = 25;

std::optional<strategy::ImbalanceRule> ChooseImbalanceRule(const RefineOptions& options) {
  if (options.strategy != "imbalance") {
    if (!options.imbalance_metric && !options.imbalance_threshold) return std::nullopt;
    throw Error("--imbalance-metric and --imbalance-threshold need --strategy imbalance");
  }
  strategy::ImbalanceRule rule;
  if (options.imbalance_metric == "variation") rule.metric = strategy::ImbalanceMetric::kVariation;
  if (options.imbalance_metric == "efficiency") {
    rule.metric = strategy::ImbalanceMetric::kEfficiency;
    rule.threshold += 1;  // Perfect balance is 1 here.
  }
  rule.threshold = options.imbalance_threshold.value_or(rule.threshold);
  return rule;
}

std::string LastLine(const std::string& path) {
  const MappedFile file(path);
  const std::string_view text = Trim(AsText(file.bytes()));
  return std::string(text.substr(text.rfind('\n') + 1));
}

std::string SignalName(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(signal);
}

analysis::CallGraph GraphOfSledModules(const analysis::Profile& profile) {
  std::vector<analysis::Module> modules = profile.modules;
  std::erase_if(modules, [](const analysis::Module& module) { return module.sled_functions == 0; });
  return analysis::GraphOfModules(modules);
}

// Those with the most self time, among the functions that `wanted` accepts.
std::vector<FunctionId> Heaviest(const analysis::Profile& profile, size_t count,
                                 const std::function<bool(FunctionId)>& wanted) {
  std::vector<FunctionId> ids;
  for (FunctionId id = analysis::kFirstRealFunction; id < profile.functions.size(); ++id) {
    if (!profile.functions[id].is_region() && wanted(id)) ids.push_back(id);
  }
  std::ranges::sort(ids, std::greater(),
                    [&](FunctionId id) { return std::pair(profile.functions[id].figures.self_ns, id); });
  ids.resize(std::min(ids.size(), count));
  return ids;
}

class Loop {
 public:
  explicit Loop(const RefineOptions& options)
      : options_(options), rule_(ChooseImbalanceRule(options)), files_(options.keep) {
    analysis::InputFiles::NoteWordsOf(options.command);
    analysis::InputFiles::Note("/dev/stdin");
    report::CheckOutput(options.output);  // Before the rounds have cost anything.
    outcome_.strategy = options.strategy;
    if (!report::IsStandardOutput(options.output)) outcome_.filter_path = options.output;
  }

  void Run() {
    // Standard output holds one thing only: JSON, or else the filter, or else the rounds.
    const bool json = options_.format == "json";
    std::ostream& text = json || outcome_.filter_path.empty() ? std::cerr : std::cout;
    try {
      for (size_t round = 1; !outcome_.converged && round <= options_.rounds; ++round) {
        if (refinement_) TakeSelection();
        if (!RunProgram(round)) return;
        Analyse(round);
        report::WriteRoundText(outcome_.rounds.back(), text);
      }
      if (!json || !outcome_.filter_path.empty()) WriteFilter(options_.output, outcome_.rounds.size());
    } catch (const Error& error) {
      throw Error(error.what() + KeepRounds());
    }
    report::WriteOutcomeText(outcome_, text);
    if (json) report::WriteOutput("", [&](std::ostream& out) { report::WriteOutcomeJson(outcome_, out); });
  }

 private:
  // Returns the end of a message.
  std::string KeepRounds() {
    return outcome_.rounds.empty() ? "" : "; the rounds so far are in " + files_.Keep();
  }

  void TakeSelection() {
    std::set<std::string> symbols;
    names_.clear();
    for (size_t index = 0; index < graph_.functions.size(); ++index) {
      if (!refinement_->selected()[index]) continue;
      const analysis::GraphFunction& function = graph_.functions[index];
      symbols.insert(function.symbol);
      names_.push_back(function.symbol);
      names_.insert(names_.end(), function.aliases.begin(), function.aliases.end());
    }
    outcome_.selected.assign(symbols.begin(), symbols.end());
  }

  void WriteFilter(const std::string& path, size_t round) const {
    const std::string comment = "From flip refine: " + options_.strategy + ", round " + std::to_string(round);
    report::WriteOutput(path, [&](std::ostream& out) {
      report::WriteScorepFilter(report::ScorepPatterns(names_), comment, out);
    });
  }

  // Returns false if a signal asks to stop.
  bool RunProgram(size_t round) {
    WriteFilter(files_.Filter(round), round);
    Words command = {fs::read_symlink("/proc/self/exe"), "run", "--output=" + files_.Profile(round),
                     "--filter=" + files_.Filter(round)};
    if (options_.allow_no_sleds) command.emplace_back("--allow-no-sleds");
    command.emplace_back("--");
    command.insert(command.end(), options_.command.begin(), options_.command.end());
    const int status = runs_.Interruption() == 0 ? runs_.Run(command, files_.Log(round)) : 0;
    if (const int signal = runs_.Interruption(); signal != 0) {
      std::cerr << "flip: " << SignalName(signal) << " stopped round " << round << Printable(KeepRounds())
                << '\n';
      return false;
    }
    if (status != 0) FailRound(round, status);
    return true;
  }

  [[noreturn]] void FailRound(size_t round, int status) {
    const std::string last_line = LastLine(files_.Log(round));
    constexpr std::string_view kOwnPrefix = "flip: ";
    if (WEXITSTATUS(status) == kErrorStatus && last_line.starts_with(kOwnPrefix) &&
        !fs::exists(files_.Profile(round))) {
      throw Error(last_line.substr(kOwnPrefix.size()));
    }
    files_.Keep();
    throw Error("in round " + std::to_string(round) + ", " + options_.command.front() +
                (WIFSIGNALED(status) ? " was ended by " + SignalName(WTERMSIG(status))
                                     : " exited with status " + std::to_string(WEXITSTATUS(status))) +
                (last_line.empty() ? "" : " after printing " + Quoted(last_line)) + "; see " +
                files_.Log(round));
  }

  void Analyse(size_t round) {
    const std::string path = files_.Profile(round);
    if (!fs::exists(path)) {
      files_.Keep();
      throw Error(options_.command.front() +
                  " ran no code with sleds; build the program with flip cc, and see " + files_.Log(round));
    }
    const analysis::Profile profile = LoadNamed(path).profile;
    // The first profile names the modules, whatever launcher or script started them, and plug-ins too.
    if (!refinement_) graph_ = GraphOfSledModules(profile);
    const Matches matches = analysis::MatchProfile(graph_, profile, path, "the first round");
    analysis::AddObservedCalls(graph_, profile, matches);
    if (!refinement_) refinement_.emplace(graph_, rule_ ? std::optional(rule_->threshold) : std::nullopt);

    const analysis::Observations observations = analysis::Observe(graph_, profile, matches);
    const strategy::Imbalances imbalances =
        rule_ ? strategy::MeasureImbalance(graph_, path, profile, matches, rule_->metric)
              : strategy::Imbalances(graph_.functions.size());
    outcome_.rounds.push_back(Summarize(profile, matches, observations, imbalances));
    outcome_.converged = !refinement_->Advance(observations, imbalances);
  }

  [[nodiscard]] report::RefinementRound Summarize(const analysis::Profile& profile, const Matches& matches,
                                                  const analysis::Observations& observations,
                                                  const strategy::Imbalances& imbalances) const {
    const auto rows = [&](const std::function<bool(FunctionId)>& wanted) {
      std::vector<report::RoundFunction> functions;
      for (const FunctionId id : Heaviest(profile, options_.rows, wanted)) {
        const analysis::Function& function = profile.functions[id];
        functions.push_back({function.name, function.symbol, function.figures,
                             matches[id] ? imbalances[*matches[id]] : std::nullopt});
      }
      return functions;
    };
    report::RefinementRound round;
    round.number = outcome_.rounds.size() + 1;
    round.selected = outcome_.selected.size();
    for (const analysis::Observation& seen : observations) analysis::AddSaturating(round.calls, seen.calls);
    round.wall_ns = profile.wall_ns;
    round.total_ns = profile.total_ns();
    round.estimated_overhead = profile.overhead.Estimate();
    if (profile.overhead.program_ns > 0) {
      round.scorep_overhead = analysis::ProfilerCosts().visit_ns * static_cast<double>(round.calls) /
                              static_cast<double>(profile.overhead.program_ns);
    }
    round.hot_spots = rows([&](FunctionId id) { return profile.functions[id].figures.self_ns > 0; });
    if (rule_) {
      const analysis::FunctionSet imbalanced =
          strategy::Imbalanced(observations, imbalances, rule_->threshold);
      round.imbalanced = rows([&](FunctionId id) { return matches[id] && imbalanced[*matches[id]]; });
    }
    if (!profile.complete()) round.warnings.push_back(report::DescribeIncomplete(profile));
    if (round.number == 1 && profile.samples < kFewSamples) {
      round.warnings.emplace_back(
          "The run is too short to time functions reliably; give the program more work");
    }
    return round;
  }

  const RefineOptions& options_;
  std::optional<strategy::ImbalanceRule> rule_;
  RepeatedRun runs_;  // Before `files_`, since its destructor may end the process by a signal.
  RoundFiles files_;
  analysis::CallGraph graph_;
  std::optional<strategy::Refinement> refinement_;
  std::vector<std::string> names_ = {"main"};  // The selected symbols and their aliases.
  report::RefinementOutcome outcome_{.strategy = {}, .rounds = {}, .selected = names_, .filter_path = {}};
};

}  // namespace

void Refine(const RefineOptions& options) { Loop(options).Run(); }

}  // namespace flip::cli
