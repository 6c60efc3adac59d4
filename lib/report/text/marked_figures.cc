#include "report/text/marked_figures.h"

#include <array>

#include "report/text/terminal.h"

namespace flip::report {

char MarkOf(analysis::Basis basis) {
  constexpr std::array kMarks = {' ', '~', '+', ' '};
  return kMarks.at(static_cast<size_t>(basis));
}

std::string MarkedTime(uint64_t ns, analysis::Basis basis) {
  if (basis == analysis::Basis::kUnavailable) return "n/a ";
  if (ns == 0) return basis == analysis::Basis::kMeasured ? "≈0 " : "unseen ";
  return FormatDuration(ns) + MarkOf(basis);
}

std::string MarkedCalls(analysis::Calls calls) {
  using Kind = analysis::Calls::Kind;
  if (calls.kind == Kind::kUnknown) return "-";
  if (calls.kind == Kind::kExact) return FormatCount(calls.count);
  return (calls.kind == Kind::kAtLeast ? "≥" : "≤") + FormatCount(calls.count);
}

std::string ErrorOfTime(uint64_t error_ns) { return error_ns > 0 ? "±" + FormatDuration(error_ns) : ""; }

std::string PartOfTime(uint64_t ns) { return ns > 0 ? FormatDuration(ns) : ""; }

bool IsWorthShowing(uint64_t off_core_ns, const analysis::Profile& profile) {
  return off_core_ns > profile.total_ns() / 50;
}

}  // namespace flip::report
