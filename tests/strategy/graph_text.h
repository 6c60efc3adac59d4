// Small call graphs and sets of their functions, as text.
#pragma once

#include <algorithm>
#include <set>
#include <sstream>
#include <string>

#include "analysis/graph/call_graph.h"
#include "analysis/strategy/observations.h"

namespace flip::testing {

class TextGraph : public analysis::CallGraph {
 public:
  // Each word is a chain of calls: `a>b` is direct, `a?b` possible and `a~b` a tail call.
  explicit TextGraph(const std::string& chains) {
    std::istringstream words(chains);
    for (std::string chain; words >> chain;) {
      size_t end = chain.find_first_of(">?~");
      analysis::GraphIndex caller = Index(chain.substr(0, end));
      while (end != std::string::npos) {
        const size_t sign = end;
        end = chain.find_first_of(">?~", sign + 1);
        const analysis::GraphIndex callee = Index(chain.substr(sign + 1, end - sign - 1));
        functions[caller].calls.push_back({.callee = callee,
                                           .direct = chain[sign] == '>',
                                           .tail = chain[sign] == '~',
                                           .possible = chain[sign] == '?'});
        caller = callee;
      }
    }
  }

  // Adds the function if it is new, as one from a binary with sleds.
  analysis::GraphIndex Index(const std::string& symbol) {
    const auto found = std::ranges::find(functions, symbol, &analysis::GraphFunction::symbol);
    if (found != functions.end()) return found - functions.begin();
    analysis::GraphFunction& function = functions.emplace_back();
    function.symbol = symbol;
    function.module = 0;
    function.has_body = function.has_sleds = true;
    function.statements = 1;
    return functions.size() - 1;
  }

  analysis::GraphFunction& operator[](const std::string& symbol) { return functions[Index(symbol)]; }

  // Sorted, with spaces between.
  [[nodiscard]] std::string Symbols(const analysis::FunctionSet& set) const {
    std::set<std::string> symbols;
    for (size_t index = 0; index < set.size(); ++index) {
      if (set[index]) symbols.insert(functions[index].symbol);
    }
    std::string text;
    for (const std::string& symbol : symbols) text += (text.empty() ? "" : " ") + symbol;
    return text;
  }
};

}  // namespace flip::testing
