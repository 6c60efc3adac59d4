#include "analysis/ranks/mpi_calls.h"

#include <algorithm>
#include <utility>

#include "analysis/run/names/mpi_names.h"

namespace flip::analysis {
namespace {

// The merger goes by the first of a function's symbols too.
const std::string& FirstSymbol(const Function& function) {
  return function.aliases.empty() ? function.symbol : std::min(function.symbol, function.aliases.front());
}

void AddBinding(const Figures& figures, MpiCall& call) {
  if (call.ns == 0) {
    call.time = figures.self_time;
  } else if (figures.self_ns > 0 && call.time != figures.self_time) {
    call.time = Basis::kMixed;
  }
  call.ns += figures.self_ns;
  if (figures.calls.kind == Calls::Kind::kUnknown) return;
  AddSaturating(call.calls.count, figures.calls.count);
  if (call.calls.kind != Calls::Kind::kAtLeast) call.calls.kind = figures.calls.kind;
}

void AddTraffic(const MpiFunction& function, MpiCall& call) {
  call.ns_by_rank = function.self_ns;
  call.by_size_bits = function.by_size_bits;
  if (call.calls.kind == Calls::Kind::kUnknown && function.by_size_bits.empty()) return;
  call.traffic = Traffic{};
  for (const auto& [size_bits, traffic] : function.by_size_bits) call.traffic->Add(traffic);
}

}  // namespace

std::vector<MpiCall> MpiCalls(const Profile& profile) {
  std::map<std::string, MpiCall> by_name;
  for (const Function& function : profile.functions) {
    if (function.ran && function.role == format::Role::kMpi) {
      AddBinding(function.figures, by_name[MpiNameInC(FirstSymbol(function))]);
    }
  }
  for (const auto& [name, function] : profile.job.mpi_functions) {
    if (by_name.contains(name) || !function.by_size_bits.empty()) AddTraffic(function, by_name[name]);
  }
  std::vector<MpiCall> calls;
  calls.reserve(by_name.size());
  for (auto& [name, call] : by_name) calls.emplace_back(std::move(call)).name = name;
  return calls;
}

}  // namespace flip::analysis
