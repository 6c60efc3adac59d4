// One line for each call path, as flamegraph.pl reads them.

#include <ostream>
#include <utility>

#include "base/lists.h"
#include "report/export/exports.h"
#include "report/export/labels.h"

namespace flip::report {
namespace {

std::string FrameName(const analysis::Function& function) {
  std::string name = PlainText(function.name, {";"});
  // A line that ends in two numbers is that of a differential graph.
  const size_t space = name.find_last_not_of("0123456789.");
  if (space != std::string::npos && name[space] == ' ') name.replace(space, 1, "\\x20");
  return name;
}

}  // namespace

void WriteFolded(const ExportedRun& run, std::ostream& out) {
  const std::vector<std::string> names = Transformed(run.profile.functions, FrameName);
  for (analysis::NodeIndex node = 0; node < run.tree.nodes().size(); ++node) {
    const uint64_t self_ns = run.tree[node].figures.self_ns;
    if (self_ns == 0) continue;
    if (node == analysis::kRootNode) out << kUnattributed;
    const char* separator = "";
    for (const analysis::FunctionId function : run.tree.PathTo(node)) {
      out << std::exchange(separator, ";") << names[function];
    }
    out << ' ' << self_ns << '\n';
  }
}

}  // namespace flip::report
