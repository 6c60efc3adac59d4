#include "report/html/flame_page.h"

#include <string_view>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "report/html/assets.h"
#include "report/html/document.h"
#include "report/html/profile_data.h"
#include "report/incomplete.h"
#include "report/text/table.h"
#include "report/text/unrecorded.h"

namespace flip::report {
namespace {

void WriteTree(const std::vector<FlameNode>& nodes, JsonWriter& json) {
  if (nodes.empty()) throw Error("a flame graph needs a root");
  std::vector<std::string> names;
  std::unordered_map<std::string_view, size_t> name_indices;
  html::Columns table;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const FlameNode& node = nodes[i];
    if (i > 0 && node.parent >= i)
      throw Error("the frame " + Quoted(node.name) + " must come after its parent");
    const auto [name, is_new] = name_indices.try_emplace(node.name, names.size());
    if (is_new) names.push_back(Printable(node.name));
    const std::optional<FlameChange>& change = node.change;
    table.Add({{"name", name->second},
               {"parent", i == 0 ? 0 : node.parent},
               {"width", node.width},
               {"basis", node.basis},
               {"before", change ? change->before : JsonValue()},
               {"after", change ? change->after : JsonValue()},
               {"noise", int{change && change->is_noise}}});
  }
  const auto label = [](const std::string& name) { return ShortName(name).Fit(html::kLabelWidth); };
  table.AddTo(json.BeginObject().Add({{"names", names}, {"labels", JsonList(names, label)}})).End();
}

void Write(const std::string& title, const std::string& caption, const JsonValue& tree, std::ostream& out) {
  html::WriteDocument(
      JsonObject({{"title", Printable(title)}, {"caption", Printable(caption)}, {"tree", tree}}),
      {html::kCommonScript, html::kFlameScript}, out);
}

}  // namespace

void WriteFlamePage(const FlameGraph& graph, std::ostream& out) {
  Write(graph.title, graph.caption, [&](JsonWriter& json) { WriteTree(graph.nodes, json); }, out);
}

void WriteFlamePage(const analysis::Profile& profile, std::ostream& out) {
  std::string caption = DescribeIncomplete(profile);
  if (const std::string unrecorded = DescribeUnrecorded(profile); !unrecorded.empty())
    caption += (caption.empty() ? "" : ". ") + unrecorded;
  const auto tree = [&](JsonWriter& json) { html::WriteTree(profile, html::FunctionRows(profile), json); };
  Write(html::CommandLine(profile), caption, tree, out);
}

}  // namespace flip::report
