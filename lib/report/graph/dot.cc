#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <ostream>

#include "base/names/spellings.h"
#include "base/text.h"
#include "report/graph/graph_formats.h"
#include "report/text/terminal.h"

namespace flip::report {
namespace {

using analysis::GraphCall;
using analysis::GraphFunction;

constexpr size_t kLabelWidth = 60;
constexpr size_t kTooltipWidth = 500;  // Graphviz refuses very long strings.

// Graphviz reads backslashes and HTML entities in every label, and one stray byte makes it read Latin-1.
std::string Escaped(std::string_view text, size_t width) {
  const std::string shown = Abbreviate(Printable(text), width);
  return absl::StrReplaceAll(shown, {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}});
}

std::string Label(const GraphFunction& function, const std::string& name) {
  std::string label = Escaped(Width(name) > kLabelWidth ? BareName(name) : name, kLabelWidth);
  if (!function.file.empty()) {
    absl::StrAppend(&label, "\\n", Escaped(function.file.substr(function.file.rfind('/') + 1), kLabelWidth));
  }
  if (function.bytes > 0) {
    absl::StrAppend(&label, "\\n", Counted(function.bytes, "byte", "bytes"));
    if (function.loops > 0) absl::StrAppend(&label, ", ", Counted(function.loops, "loop", "loops"));
  }
  return label;
}

const char* Style(const GraphFunction& function) {
  if (function.has_body) return "solid";
  return function.inlined == true ? "dotted" : "dashed";
}

std::string Attributes(const GraphCall& call) {
  std::string attributes = "class=\"";
  for (const analysis::CallKind& kind : analysis::kCallKinds) {
    if (call.*kind.flag) attributes.append(attributes.ends_with('"') ? "" : " ").append(kind.name);
  }
  attributes += '"';
  if (!call.direct && !call.tail && call.possible) {
    attributes += ", style=dashed";
  } else if (!call.direct && !call.tail && call.inlined) {
    attributes += ", style=dotted";
  }
  if (call.tail && !call.direct) attributes += ", arrowhead=empty";
  if (call.observed) attributes += ", color=firebrick, penwidth=2";
  return attributes;
}

}  // namespace

void WriteDot(const analysis::CallGraph& graph, std::ostream& out) {
  out << "digraph calls {\n  rankdir=LR;\n  node [shape=box, fontname=\"sans-serif\"];\n";
  for (size_t index = 0; index < graph.functions.size(); ++index) {
    const GraphFunction& function = graph.functions[index];
    const std::string name = ReportedName(function.symbol);
    out << "  n" << index << " [label=\"" << Label(function, name) << "\", tooltip=\""
        << Escaped(name, kTooltipWidth) << "\", style=" << Style(function) << "];\n";
  }
  for (size_t index = 0; index < graph.functions.size(); ++index) {
    for (const GraphCall& call : graph.functions[index].calls) {
      out << "  n" << index << " -> n" << call.callee << " [" << Attributes(call) << "];\n";
    }
  }
  out << "}\n";
}

}  // namespace flip::report
