#include "analysis/run/names/outlined_names.h"

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>

#include "base/names/demangle.h"
#include "base/names/spellings.h"

namespace flip::analysis {

void NameOutlinedFunctions(Profile& profile) {
  absl::flat_hash_map<FunctionId, Outlined> outlined;
  for (FunctionId id = kFirstRealFunction; id < profile.functions.size(); ++id) {
    const Function& function = profile.functions[id];
    if (function.role) continue;
    if (std::optional<Outlined> parts = ParseOutlined(function.symbol)) outlined[id] = std::move(*parts);
  }
  if (outlined.empty()) return;

  absl::flat_hash_map<FunctionId, NodeIndex> heaviest;
  for (NodeIndex index = 1; index < profile.nodes.size(); ++index) {
    const Node& node = profile.nodes[index];
    if (!outlined.contains(node.function)) continue;
    NodeIndex& best = heaviest.try_emplace(node.function, index).first->second;
    if (node.figures.total_ns > profile.nodes[best].figures.total_ns) best = index;
  }
  const auto parent_of = [&](FunctionId id) -> std::optional<std::string> {
    if (const std::string_view own = outlined.at(id).parent; !own.empty()) return Demangle(own);
    for (NodeIndex index = heaviest[id]; index != kRootNode; index = profile.nodes[index].parent) {
      const FunctionId caller = profile.nodes[index].function;
      if (const auto found = outlined.find(caller); found != outlined.end()) {
        if (!found->second.parent.empty()) return Demangle(found->second.parent);
      } else if (caller >= kFirstRealFunction && !profile.functions[caller].role) {
        return profile.functions[caller].name;
      }
    }
    return std::nullopt;
  };
  for (const auto& [id, parts] : outlined) {
    if (const std::optional<std::string> parent = parent_of(id))
      profile.functions[id].name = *parent + parts.tag;
  }
}

}  // namespace flip::analysis
