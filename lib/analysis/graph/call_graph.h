// The static call graph of a program and its libraries.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/graph/adjacency.h"
#include "analysis/run/profile.h"

namespace flip::analysis {

using GraphIndex = uint32_t;

// All the calls from one function to another. At least one flag is set.
struct GraphCall {
  GraphIndex callee = 0;
  bool direct = false;    // A call instruction names the callee, perhaps through the PLT.
  bool tail = false;      // A jump does.
  bool possible = false;  // A virtual or indirect call may reach it.
  bool observed = false;  // A profile shows it.
  bool inlined = false;   // The callee's code was copied into the caller.

  bool operator==(const GraphCall&) const = default;
};

struct CallKind {
  std::string_view name;
  bool GraphCall::* flag;
};
inline constexpr std::array<CallKind, 5> kCallKinds = {{{"direct", &GraphCall::direct},
                                                        {"tail", &GraphCall::tail},
                                                        {"possible", &GraphCall::possible},
                                                        {"observed", &GraphCall::observed},
                                                        {"inlined", &GraphCall::inlined}}};

// What is unknown stays empty.
struct GraphFunction {
  std::string symbol;                // The linker's name, or MODULE+0xADDRESS.
  std::vector<std::string> aliases;  // Other symbols at the same address.
  std::optional<uint32_t> module;    // Empty in a graph that another program wrote.
  uint32_t address = 0;
  bool has_body = false;
  bool has_sleds = false;
  std::string file;
  uint32_t bytes = 0;
  uint32_t statements = 0;  // In a graph from binaries, these are instructions.
  uint32_t loops = 0;
  uint32_t loop_depth = 0;
  uint32_t float_operations = 0;
  uint32_t memory_operations = 0;
  uint32_t integer_operations = 0;
  uint32_t control_operations = 0;
  std::optional<bool> inlined;           // Into any other function.
  std::optional<bool> declared_inline;   // As the source has it, which covers definitions inside a class.
  std::vector<GraphIndex> inlined_into;  // The functions whose bodies may hold a copy, at any depth; rising.
  bool in_system_header = false;
  bool has_indirect_calls = false;
  bool has_indirect_tail_calls = false;
  std::vector<GraphCall> calls;  // By rising callee, one for each.

  bool operator==(const GraphFunction&) const = default;
};

struct CallGraph {
  std::vector<Module> modules;
  std::vector<GraphFunction> functions;

  bool operator==(const CallGraph&) const = default;
};

// Puts calls in the order that GraphFunction promises, and merges those to the same callee.
void MergeCalls(std::vector<GraphCall>& calls);

using CallTest = bool (*)(const GraphFunction& caller, const GraphCall& call);

inline bool AnyCall(const GraphFunction& /*caller*/, const GraphCall& /*call*/) { return true; }
inline bool CertainCall(const GraphFunction& /*caller*/, const GraphCall& call) {
  return call.direct || call.tail || call.observed;
}
inline bool TailCall(const GraphFunction& caller, const GraphCall& call) {
  return call.tail || (call.possible && caller.has_indirect_tail_calls);
}
// A compiler knows types, so its possible calls are few. Those from a binary can join everything to
// everything.
inline bool LikelyCall(const GraphFunction& caller, const GraphCall& call) {
  return !caller.module || CertainCall(caller, call);
}

// The calls that pass the test, as a graph to walk.
Adjacency CalleeLinks(const CallGraph& graph, CallTest follow);

}  // namespace flip::analysis
