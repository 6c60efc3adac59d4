// What each selector means.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/strategy/observations.h"
#include "analysis/strategy/query/parser.h"
#include "analysis/strategy/query/paths.h"

namespace flip::analysis::query {

// One of a function's symbols, as by_name() sees it.
struct SourceName {
  std::string qualified;
  std::vector<std::string> parameters;
};

// What a query is about. It works out names and paths when they are first needed.
class Subject {
 public:
  Subject(const CallGraph& graph, const Observations& observations, bool with_possible_calls)
      : graph(graph), observations(observations), with_possible_calls_(with_possible_calls) {}

  const Paths& paths();
  std::span<const SourceName> NamesOf(GraphIndex function);

  const CallGraph& graph;
  const Observations& observations;

 private:
  bool with_possible_calls_;
  std::optional<Paths> paths_;
  std::vector<std::vector<SourceName>> names_;
};

using Sets = std::span<const FunctionSet* const>;

// Takes one set for each of the step's inputs. Throws Error.
using Selector = std::function<FunctionSet(Subject&, Sets)>;

// Throws Error if the step's name or arguments are wrong.
Selector MakeSelector(const Step& step);

}  // namespace flip::analysis::query
