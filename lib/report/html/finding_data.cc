#include "report/html/finding_data.h"

#include "report/findings/wording.h"

namespace flip::report::html {
namespace {

// Each phrase is the name of an entry of PHRASES in findings.js, and its arguments.
struct PhraseWriter {
  void operator()(const std::string& text) { json.Array({"text", text}); }
  void operator()(const phrase::Code& code) { json.Array({"code", code.text}); }
  void operator()(const phrase::Share& share) { json.Array({"share", share.part, share.whole}); }
  void operator()(const phrase::Percent& percent) { json.Array({"percent", percent.fraction}); }
  void operator()(const phrase::Time& time) { json.Array({"time", time.ns, time.basis}); }
  void operator()(const phrase::RoughCount& rough) { json.Array({"roughCount", rough.count}); }
  void operator()(const phrase::Function& function) { json.Array({"function", rows[function.id]}); }
  void operator()(const phrase::Link& link) { json.Array({"link", link.text, link.section}); }
  void operator()(const analysis::Calls& calls) { json.Array({"calls", calls.count, calls.kind}); }
  void operator()(const analysis::CallPath& path) { json.Array({"path", rows.Of(path)}); }

  const FunctionRows& rows;
  JsonWriter& json;
};

}  // namespace

void WriteFindings(const analysis::Profile& profile, const analysis::Waits* waits, const FunctionRows& rows,
                   JsonWriter& json) {
  const auto write = [&](const Phrase& phrase) { std::visit(PhraseWriter{rows, json}, phrase); };
  json.List(analysis::Findings(profile, waits), [&](const analysis::Finding& finding) {
    const Statement words = WordsOf(finding, profile);
    json.BeginObject().Add(
        {{"how", words.how}, {"isEstimate", words.is_estimate}, {"isGood", words.is_good}});
    json.Key("sentence").List(words.sentence, write);
    if (words.figure) std::visit(PhraseWriter{rows, json.Key("figure")}, *words.figure);
    if (const auto* heaviest = std::get_if<analysis::findings::Heaviest>(&finding))
      json.Add("functions", rows.Of(heaviest->functions));
    json.End();
  });
}

}  // namespace flip::report::html
