#include <absl/strings/str_cat.h>

#include <ostream>

#include "report/diff/diff_report.h"
#include "report/fields.h"
#include "report/json/json_text.h"

namespace flip::report {
namespace {

using analysis::Calls;

std::string Count(Calls calls) {
  return calls.kind == Calls::Kind::kUnknown ? "null" : absl::StrCat(calls.count);
}

std::string CallsObject(const analysis::CallsChange& calls) {
  const bool exact = calls.before.kind == Calls::Kind::kExact && calls.after.kind == Calls::Kind::kExact;
  return absl::StrCat(R"({"before": )", Count(calls.before), R"(, "after": )", Count(calls.after),
                      R"(, "exact": )", JsonBoolean(exact), R"(, "change": )",
                      JsonNumberOrNull(calls.Change()), R"(, "verdict": ")", VerdictName(calls.verdict),
                      R"("})");
}

std::string TimeObject(const analysis::TimeChange& time) {
  return absl::StrCat(R"({"before_s": )", Seconds(time.before_ns), R"(, "after_s": )", Seconds(time.after_ns),
                      R"(, "expected_s": )", Seconds(time.expected_ns), R"(, "noise_s": )",
                      Seconds(time.noise_ns), R"(, "time": ")", BasisName(time.basis), R"(", "change": )",
                      JsonNumberOrNull(time.Change()), R"(, "verdict": ")", VerdictName(time.verdict),
                      R"("})");
}

}  // namespace

void WriteDiffJson(const DiffedRuns& runs, std::ostream& out) {
  const analysis::Diff& diff = runs.diff;
  out << R"({"before": )" << JsonString(runs.before) << R"(, "after": )" << JsonString(runs.after)
      << ",\n \"fail_above\": " << JsonNumberOrNull(runs.fail_above) << R"(, "fails": )"
      << JsonBoolean(diff.fails()) << ",\n \"machine_factor\": " << JsonNumberOrNull(diff.machine_factor)
      << ",\n \"notes\": " << JsonStrings(diff.notes)
      << ",\n \"total\": " << TimeObject(diff.paths.front().total) << ",\n \"functions\": [";
  const char* separator = "\n  ";
  for (const analysis::FunctionChange& function : diff.functions) {
    out << separator << R"({"name": )" << JsonString(function.name) << R"(, "role": )"
        << (function.role ? JsonString(RoleName(*function.role)) : "null") << R"(, "ran_before": )"
        << JsonBoolean(function.ran_before) << R"(, "ran_after": )" << JsonBoolean(function.ran_after)
        << R"(, "changed": )" << JsonBoolean(function.changed()) << R"(, "calls_fail": )"
        << JsonBoolean(function.calls_fail) << R"(, "time_fails": )" << JsonBoolean(function.time_fails)
        << ",\n   \"calls\": " << CallsObject(function.calls)
        << ",\n   \"self\": " << TimeObject(function.self)
        << ",\n   \"total\": " << TimeObject(function.total) << '}';
    separator = ",\n  ";
  }
  out << "]}\n";
}

}  // namespace flip::report
