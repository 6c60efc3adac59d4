// What virtual and indirect calls may reach.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "analysis/graph/binary/code_scan.h"
#include "analysis/graph/binary/module_file.h"
#include "analysis/graph/call_graph.h"

namespace flip::analysis {

inline constexpr size_t kMaxPossibleCalls = 3'000'000;

class IndirectCalls {
 public:
  using FunctionOf = std::function<std::optional<GraphIndex>(const DataPointer&)>;

  // Sorts the functions that a module's data points to into vtable slots and the rest.
  void AddData(const ModuleFile& file, std::span<const LinkerSymbol> symbols,
               std::span<const DataPointer> pointers, const FunctionOf& function_of);
  void AddAddressTaken(GraphIndex function) { address_taken_.targets.push_back(function); }
  void AddCall(GraphIndex caller, const Target& target) { calls_.emplace_back(caller, target); }

  // Appends the possible calls, and returns how many functions lack some: past kMaxPossibleCalls, the calls
  // with the most targets get none.

  size_t Connect(CallGraph& graph);

 private:
  // Each of the callers may reach each of the targets.
  struct Group {
    std::vector<GraphIndex> callers;
    std::vector<GraphIndex> targets;
  };

  void AssignCallers(const CallGraph& graph);

  std::vector<std::pair<GraphIndex, Target>> calls_;
  std::map<uint64_t, Group> slots_;  // By offset in the vtable.
  Group address_taken_;
};

}  // namespace flip::analysis
