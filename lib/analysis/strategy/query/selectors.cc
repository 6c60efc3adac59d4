#include "analysis/strategy/query/selectors.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "analysis/run/names/lookup.h"
#include "analysis/strategy/query/arguments.h"
#include "analysis/strategy/query/pattern.h"
#include "analysis/strategy/query/spelling.h"
#include "base/filter/signature.h"
#include "base/lists.h"
#include "base/names/demangle.h"
#include "base/text.h"

namespace flip::analysis::query {
namespace {

// `list` starts at the opening parenthesis.
std::vector<std::string> SplitParameters(std::string_view list) {
  std::vector<std::string> parameters;
  int depth = 0;
  size_t start = 1;
  for (size_t at = 0; at < list.size(); ++at) {
    if (list[at] == '(' || list[at] == '<') ++depth;
    if (list[at] == ')' || list[at] == '>') --depth;
    if (at > start && (depth == 0 || (depth == 1 && list[at] == ','))) {
      parameters.emplace_back(Trim(list.substr(start, at - start)));
      start = at + 1;
    }
    if (depth == 0) break;
  }
  return parameters;
}

SourceName SourceNameOf(const std::string& symbol) {
  const std::string name = Demangle(WithoutCloneSuffix(symbol));
  return {.qualified = BareName(name),
          .parameters = SplitParameters(filter::SplitSignature(name).parameters)};
}

using Test = std::function<bool(Subject&, GraphIndex)>;

Selector Keeping(const Arguments& arguments, Test holds) {
  arguments.RequireSets(1, 1);
  return [holds = std::move(holds)](Subject& subject, Sets sets) {
    const FunctionSet& set = *sets[0];
    return strategy::Where(set.size(), [&](GraphIndex index) { return set[index] && holds(subject, index); });
  };
}

Selector BySymbol(const Arguments& arguments, const Pattern& pattern) {
  return Keeping(arguments, [pattern](Subject& subject, GraphIndex index) {
    const GraphFunction& function = subject.graph.functions[index];
    const auto matches = [&](const std::string& symbol) { return pattern.Matches(symbol); };
    return matches(function.symbol) || std::ranges::any_of(function.aliases, matches);
  });
}

Selector ByName(Arguments& arguments) {
  const Token& first = arguments.TakeString();
  if (first.text.starts_with('@')) return BySymbol(arguments, Pattern(first.text.substr(1), first.location));
  const Pattern pattern(first.text, first.location);
  const bool any_parameters = !arguments.HasValue();
  std::vector<Pattern> parameters;
  while (arguments.HasValue()) {
    if (const Token& type = arguments.TakeString(); type.text != "()")
      parameters.emplace_back(type.text, type.location);
  }
  return Keeping(arguments, [=](Subject& subject, GraphIndex index) {
    return std::ranges::any_of(subject.NamesOf(index), [&](const SourceName& name) {
      return pattern.Matches(name.qualified) &&
             (any_parameters || std::ranges::equal(parameters, name.parameters, &Pattern::Matches));
    });
  });
}

Selector ByPath(Arguments& arguments) {
  const Token& text = arguments.TakeString();
  return Keeping(arguments,
                 [pattern = Pattern(text.text, text.location)](Subject& subject, GraphIndex index) {
                   return pattern.Matches(subject.graph.functions[index].file);
                 });
}

template <auto kFlag>
Selector ByFlag(Arguments& arguments) {
  return Keeping(arguments, [](Subject& subject, GraphIndex index) {
    return std::optional<bool>(subject.graph.functions[index].*kFlag).value_or(false);
  });
}

template <uint32_t GraphFunction::* kMember>
Selector ByCount(Arguments& arguments) {
  const Comparison comparison = arguments.TakeComparison(Unit::kCount);
  arguments.RequireSets(1, 1);
  return [=](Subject& subject, Sets sets) {
    const std::vector<GraphFunction>& functions = subject.graph.functions;
    // Another program may write no counts, and a profile whose binaries are gone has none.
    const bool is_known = std::ranges::any_of(functions, [&](const GraphFunction& function) {
      return function.statements > 0 || function.*kMember > 0;
    });
    return strategy::Where(functions.size(), [&](GraphIndex index) {
      const GraphFunction& function = functions[index];
      return is_known && (*sets[0])[index] && function.has_body && comparison.Holds(function.*kMember);
    });
  };
}

using Figure = std::optional<double>;

Selector CompareFigure(Arguments& arguments, Unit unit, Figure (*figure_of)(const Observation&)) {
  const Comparison comparison = arguments.TakeComparison(unit);
  return Keeping(arguments, [=](Subject& subject, GraphIndex index) {
    const Observation& seen = subject.observations[index];
    const Figure figure = seen.excluded ? std::nullopt : figure_of(seen);
    return figure && comparison.Holds(*figure);
  });
}

Selector ByCalls(Arguments& arguments) {
  return CompareFigure(arguments, Unit::kCount, [](const Observation& seen) {
    return seen.counted ? Figure(seen.calls) : std::nullopt;
  });
}

template <Unit kUnit, auto kFigure>
Selector ByFigure(Arguments& arguments) {
  return CompareFigure(arguments, kUnit, [](const Observation& seen) { return Figure(seen.*kFigure); });
}

template <uint64_t Observation::* kTime>
Selector ByTimePerCall(Arguments& arguments) {
  return CompareFigure(arguments, Unit::kTime, [](const Observation& seen) -> Figure {
    if (seen.calls == 0) return std::nullopt;
    return static_cast<double>(seen.*kTime) / static_cast<double>(seen.calls);
  });
}

template <auto kCombine>
Selector Combining(Arguments& arguments) {
  arguments.RequireSets(2, std::numeric_limits<size_t>::max());
  return [](Subject& /*subject*/, Sets sets) {
    FunctionSet result = *sets[0];
    for (const FunctionSet* set : sets.subspan(1)) result = kCombine(std::move(result), *set);
    return result;
  };
}

template <Adjacency Paths::* kDirection>
Selector OnCallPath(Arguments& arguments) {
  arguments.RequireSets(1, 1);
  return [](Subject& subject, Sets sets) { return Reach(subject.paths().*kDirection, *sets[0]); };
}

Selector ByCallDepth(Arguments& arguments) {
  const Comparison comparison = arguments.TakeComparison(Unit::kCount);
  arguments.RequireSets(1, 1);
  return [comparison](Subject& subject, Sets sets) {
    const std::vector<uint32_t> depths = CallDepths(subject.paths(), *sets[0]);
    return strategy::Where(depths.size(), [&](GraphIndex index) {
      return (*sets[0])[index] && comparison.Holds(depths[index]);
    });
  };
}

Selector Coarsening(Arguments& arguments) {
  arguments.RequireSets(1, 2);
  return [](Subject& subject, Sets sets) {
    return Coarse(subject.paths(), *sets[0], sets.size() == 2 ? *sets[1] : FunctionSet(sets[0]->size()));
  };
}

template <Distinct kDistinct>
Selector ByCommonCaller(Arguments& arguments) {
  const double max_distance =
      arguments.HasValue() ? arguments.TakeNumber(Unit::kCount) : std::numeric_limits<double>::infinity();
  arguments.RequireSets(2, 2);
  return [=](Subject& subject, Sets sets) {
    return CommonCallers(subject.paths(), *sets[0], *sets[1], max_distance, kDistinct);
  };
}

struct Entry {
  std::string_view name;
  std::string_view example;
  Selector (*make)(Arguments&);
  bool needs_profile = false;
};

constexpr std::string_view kOneSet = "%%";
constexpr std::string_view kTwoSets = "%a, %b";
constexpr std::string_view kCount = R"(">=", 2, %%)";
constexpr std::string_view kTime = R"(">=", 10us, %%)";
constexpr std::string_view kShare = R"(">=", 5%, %%)";

constexpr auto kSelectors = std::to_array<Entry>({
    {"by_name", R"("solve.*", %%)", ByName},
    {"by_path", R"(".*/src/.*", %%)", ByPath},
    {"inline_specified", kOneSet, ByFlag<&GraphFunction::declared_inline>},
    {"inlined", kOneSet, ByFlag<&GraphFunction::inlined>},
    {"in_system_header", kOneSet, ByFlag<&GraphFunction::in_system_header>},
    {"contains_unresolved_calls", kOneSet, ByFlag<&GraphFunction::has_indirect_calls>},
    {"on_call_path_to", "%a", OnCallPath<&Paths::callers>},
    {"on_call_path_from", "%a", OnCallPath<&Paths::callees>},
    {"join", kTwoSets, Combining<strategy::Union>},
    {"intersect", kTwoSets, Combining<strategy::Intersection>},
    {"subtract", kTwoSets, Combining<strategy::Difference>},
    {"flops", kCount, ByCount<&GraphFunction::float_operations>},
    {"memops", kCount, ByCount<&GraphFunction::memory_operations>},
    {"loop_depth", kCount, ByCount<&GraphFunction::loop_depth>},
    {"statements", kCount, ByCount<&GraphFunction::statements>},
    {"min_call_depth", kCount, ByCallDepth},
    {"coarse", "%a, %keep", Coarsening},
    {"common_caller", "1, %a, %b", ByCommonCaller<Distinct::kNone>},
    {"common_caller_partial", "1, %a, %b", ByCommonCaller<Distinct::kOne>},
    {"common_caller_distinct", "1, %a, %b", ByCommonCaller<Distinct::kBoth>},
    {"calls", kCount, ByCalls, true},
    {"self_time", kTime, ByFigure<Unit::kTime, &Observation::self_ns>, true},
    {"total_time", kTime, ByFigure<Unit::kTime, &Observation::total_ns>, true},
    {"self_share", kShare, ByFigure<Unit::kShare, &Observation::self_share>, true},
    {"total_share", kShare, ByFigure<Unit::kShare, &Observation::total_share>, true},
    {"time_per_call", kTime, ByTimePerCall<&Observation::total_ns>, true},
    {"self_time_per_call", kTime, ByTimePerCall<&Observation::self_ns>, true},
});

const Entry& FindEntry(const Token& name) {
  const std::string folded = Folded(name.text);
  for (const Entry& entry : kSelectors) {
    if (Folded(entry.name) == folded) return entry;
  }
  const std::vector<std::string_view> names = Transformed(kSelectors, &Entry::name);
  const std::string list = "use one of " + Join(names, ", ");
  name.location.Fail("unknown selector " + Quoted(name.text) + "; " + Suggestion(name.text, names, list));
}

}  // namespace

const Paths& Subject::paths() {
  if (!paths_) paths_.emplace(graph, with_possible_calls_);
  return *paths_;
}

std::span<const SourceName> Subject::NamesOf(GraphIndex function) {
  names_.resize(graph.functions.size());
  std::vector<SourceName>& names = names_[function];
  if (names.empty()) {
    names.push_back(SourceNameOf(graph.functions[function].symbol));
    for (const std::string& alias : graph.functions[function].aliases) names.push_back(SourceNameOf(alias));
  }
  return names;
}

Selector MakeSelector(const Step& step) {
  const Entry& entry = FindEntry(step.selector);
  Arguments arguments(step, std::string(entry.name) + "(" + std::string(entry.example) + ")");
  Selector selector = entry.make(arguments);
  if (!entry.needs_profile) return selector;
  return [selector = std::move(selector), name = step.selector](Subject& subject, Sets sets) {
    if (subject.observations.size() != subject.graph.functions.size()) {
      name.location.Fail(name.text + " needs a profile; record one with flip run, and give it too");
    }
    return selector(subject, sets);
  };
}

}  // namespace flip::analysis::query
