#include "report/diff/diff_report.h"
#include "report/fields.h"
#include "report/json/writer.h"

namespace flip::report {
namespace {

using analysis::Calls;

JsonValue Count(Calls calls) { return NullUnless(calls.kind != Calls::Kind::kUnknown, calls.count); }

void WriteCalls(const analysis::CallsChange& calls, JsonWriter& json) {
  json.Object({{"before", Count(calls.before)},
               {"after", Count(calls.after)},
               {"exact", calls.before.kind == Calls::Kind::kExact && calls.after.kind == Calls::Kind::kExact},
               {"change", calls.Change()},
               {"verdict", VerdictName(calls.verdict)}});
}

void WriteTime(const analysis::TimeChange& time, JsonWriter& json) {
  json.Object({{"before_s", JsonSeconds(time.before_ns)},
               {"after_s", JsonSeconds(time.after_ns)},
               {"expected_s", JsonSeconds(time.expected_ns)},
               {"noise_s", JsonSeconds(time.noise_ns)},
               {"time", BasisName(time.basis)},
               {"change", time.Change()},
               {"verdict", VerdictName(time.verdict)}});
}

}  // namespace

void WriteDiffJson(const DiffedRuns& runs, std::ostream& out) {
  const analysis::Diff& diff = runs.diff;
  JsonWriter json(out);
  json.BeginObject().Add({{"before", runs.before}, {"after", runs.after}});
  json.Line(1).Add({{"fail_above", runs.fail_above}, {"fails", diff.fails()}});
  json.Line(1).Add("machine_factor", diff.machine_factor).Line(1).Add("notes", diff.notes);
  WriteTime(diff.paths.front().total, json.Line(1).Key("total"));
  json.Line(1).Key("functions").Lines(diff.functions, [&](const analysis::FunctionChange& function) {
    json.BeginObject().Add("name", function.name);
    json.Add("role", NullIfEmpty(function.role ? RoleName(*function.role) : ""));
    json.Add({{"ran_before", function.ran_before}, {"ran_after", function.ran_after}});
    json.Add("changed", function.changed());
    json.Add({{"calls_fail", function.calls_fail}, {"time_fails", function.time_fails}});
    WriteCalls(function.calls, json.Line(3).Key("calls"));
    WriteTime(function.self, json.Line(3).Key("self"));
    WriteTime(function.total, json.Line(3).Key("total"));
    json.End();
  });
  json.End();
}

}  // namespace flip::report
