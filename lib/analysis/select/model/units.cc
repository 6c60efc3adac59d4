#include "analysis/select/model/units.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>

#include "analysis/run/names/linker_names.h"
#include "base/lists.h"
#include "base/names/demangle.h"
#include "base/text.h"

namespace flip::analysis::selection {
namespace {

// A function of a profile or of a graph.
struct Member {
  const std::string* symbol = nullptr;
  const std::vector<std::string>* aliases = nullptr;
  const GraphFunction* facts = nullptr;
  const Function* function = nullptr;  // Null for one of a graph, like the next two.
  const Module* module = nullptr;
  std::optional<UnitId>* id = nullptr;
  bool in_survey = false;
};

bool ScorepIgnores(const std::string& symbol) {
  return StartsWithAny(symbol, {"POMP", "Pomp", "pomp", "_ZN6Kokkos5Tools", "_ZN6Kokkos9Profiling"}) ||
         HasPart(symbol, ".omp_outlined");
}

// Thunks, initialisers of globals and thread-locals, and the bodies of parallel regions.
bool IsMadeByCompiler(const std::string& symbol) {
  return StartsWithAny(symbol,
                       {"_ZTh", "_ZTv", "_ZTc", "_ZTH", "_ZTW", "_GLOBAL__sub_", "__tcf_", "__tls_init",
                        "__cxx_global_", "_Z41__static_initialization_and_destruction_"}) ||
         HasPart(symbol, "._omp_fn.") || HasPart(symbol, "._omp_cpyfn.");
}

void AddMembers(const Recording& recording, bool in_survey, UnitIds& ids, std::vector<Member>& members) {
  const Profile& profile = recording.profile;
  ids.resize(profile.functions.size());
  for (FunctionId id = kFirstRealFunction; id < ids.size(); ++id) {
    const Function& function = profile.functions[id];
    if (!function.tier || function.role) continue;
    if (!function.ran && function.figures.calls.kind == Calls::Kind::kExact) continue;
    members.push_back({&function.symbol, &function.aliases, recording.InGraph(id), &function,
                       &profile.modules[*function.module], &ids[id], in_survey});
  }
}

// For each member, the lowest one that a chain of shared names joins it to.
std::vector<uint32_t> JoinNamesakes(const Profiler& profiler, const std::vector<Member>& members) {
  std::vector<uint32_t> leaders(members.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](uint32_t index) {
    while (leaders[index] != index) index = leaders[index] = leaders[leaders[index]];
    return index;
  };
  absl::flat_hash_map<std::string, uint32_t> first_bearers;
  for (uint32_t index = 0; index < members.size(); ++index) {
    const auto join = [&](const std::string& symbol) {
      // TAU's filters hold demangled names, which all of a class's destructors share.
      std::string name = profiler.kind == ProfilerKind::kTau ? Demangle(WithoutCloneSuffix(symbol))
                                                             : SourceLevelName(symbol);
      const uint32_t first = leader_of(first_bearers.try_emplace(std::move(name), index).first->second);
      const uint32_t second = leader_of(index);
      leaders[std::max(first, second)] = std::min(first, second);
    };
    if (members[index].symbol->empty()) continue;
    join(*members[index].symbol);
    std::ranges::for_each(*members[index].aliases, join);
  }
  for (uint32_t index = 0; index < leaders.size(); ++index) leaders[index] = leader_of(index);
  return leaders;
}

// What the members of one unit add up to.
class UnitBuilder {
 public:
  void Add(const Profiler& profiler, const Member& member) {
    const Function* function = member.function;
    if (unit_.name.empty()) unit_.name = function != nullptr ? function->name : Demangle(*member.symbol);
    if (function != nullptr && function->tier == format::Tier::kOff) {
      any_off_ = true;
      if (unit_.spellings.empty()) unit_.spellings.push_back(*member.symbol);
      return;
    }
    inexact_ = inexact_ || (function != nullptr && function->figures.calls.kind != Calls::Kind::kExact);
    in_optimised_build_ = in_optimised_build_ || !member.in_survey;
    // A clone, or a build without debug information, says nothing about the declaration.
    const bool informed = member.facts != nullptr && member.facts->declared_inline.has_value();
    Standing& standing = informed ? informed_standing_ : guessed_standing_;
    standing = std::min(standing, StandingOf(profiler, *member.symbol, member.facts));
    if (member.symbol->empty()) return;

    unit_.symbols.push_back(*member.symbol);
    AddSpellings(*member.symbol);
    for (const std::string& alias : *member.aliases) AddSpellings(alias);
    if (member.module != nullptr) unit_.libraries.push_back(member.module->name);
    if (member.facts == nullptr) return;
    if (!member.facts->file.empty()) unit_.files.push_back(member.facts->file);
    unit_.declared_inline = unit_.declared_inline || member.facts->declared_inline.value_or(false);
  }

  Unit Finish(const Profiler& profiler) && {
    unit_.standing = informed_standing_ != Standing::kOff ? informed_standing_ : guessed_standing_;
    if (unit_.standing == Standing::kCandidate && (inexact_ || any_off_))
      unit_.standing = Standing::kUncounted;
    // Inlined everywhere, it has no time of its own to make naming it worthwhile.
    if (unit_.standing == Standing::kCandidate && unit_.declared_inline && !in_optimised_build_ &&
        profiler.costs.skips_inline_functions) {
      unit_.standing = Standing::kOnlyIfNamed;
    }
    for (auto* texts : {&unit_.symbols, &unit_.spellings, &unit_.libraries, &unit_.files})
      SortAndDropRepeats(*texts);
    std::vector<std::string> patterns = unit_.spellings;
    for (std::string& pattern : patterns) {
      if (const auto digit = StructorDigit(pattern)) pattern[*digit] = '2';
    }
    SortAndDropRepeats(patterns);
    unit_.rules = patterns.size();
    return std::move(unit_);
  }

 private:
  void AddSpellings(const std::string& symbol) {
    for (std::string& spelling : SpellingsOf(symbol)) unit_.spellings.push_back(std::move(spelling));
  }

  Unit unit_;
  Standing informed_standing_ = Standing::kOff;
  Standing guessed_standing_ = Standing::kOff;
  bool any_off_ = false;
  bool inexact_ = false;
  bool in_optimised_build_ = false;
};

}  // namespace

Standing StandingOf(const Profiler& profiler, const std::string& symbol, const GraphFunction* facts) {
  const ProfilerCosts& costs = profiler.costs;
  if (profiler.is_scorep() && ScorepIgnores(symbol)) {
    return costs.before_inlining ? Standing::kMadeByCompiler : Standing::kAlwaysFiltered;
  }
  if (costs.before_inlining && IsMadeByCompiler(symbol)) return Standing::kMadeByCompiler;
  if (facts != nullptr && costs.skips_system_headers && facts->in_system_header)
    return Standing::kInSystemHeader;
  if (facts != nullptr && costs.skips_inline_functions && facts->declared_inline.value_or(false) &&
      profiler.filters_at_run_time()) {
    return Standing::kDeclaredInline;
  }
  return symbol.empty() ? Standing::kUnnamed : Standing::kCandidate;
}

Units FormUnits(const Profiler& profiler, std::span<const Workload> workloads,
                std::span<const GraphFunction* const> extra) {
  Units result{{}, std::vector<UnitIds>(workloads.size()), std::vector<UnitIds>(workloads.size())};
  std::vector<Member> members;
  for (size_t run = 0; run < workloads.size(); ++run) {
    AddMembers(workloads[run].run, false, result.in_runs[run], members);
    if (workloads[run].survey) AddMembers(*workloads[run].survey, true, result.in_surveys[run], members);
  }
  for (const GraphFunction* function : extra)
    members.push_back({&function->symbol, &function->aliases, function});

  const std::vector<uint32_t> leaders = JoinNamesakes(profiler, members);
  std::vector<UnitId> unit_of_leader(members.size());
  std::vector<UnitBuilder> builders;
  for (uint32_t index = 0; index < members.size(); ++index) {
    if (leaders[index] == index) {
      unit_of_leader[index] = builders.size();
      builders.emplace_back();
    }
    const UnitId unit = unit_of_leader[leaders[index]];
    builders[unit].Add(profiler, members[index]);
    if (members[index].id != nullptr) *members[index].id = unit;
  }
  result.units =
      Transformed(builders, [&](UnitBuilder& builder) { return std::move(builder).Finish(profiler); });
  return result;
}

UnitIds UnitsThatRan(const Recording& recording, const UnitIds& ids) {
  UnitIds in_graph(recording.graph->functions.size());
  for (FunctionId id = 0; id < ids.size(); ++id) {
    if (ids[id] && recording.matches[id] && recording.profile.functions[id].ran)
      in_graph[*recording.matches[id]] = ids[id];
  }
  return in_graph;
}

}  // namespace flip::analysis::selection
