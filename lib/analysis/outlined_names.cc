#include "analysis/outlined_names.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "base/demangle.h"

namespace flip::analysis {
namespace {

struct Marker {
  std::string_view text;
  std::string_view kind;
};

// Of those that a symbol holds, the first in this list gives the kind.
constexpr std::array<Marker, 11> kMarkers = {{
    {".omp.reduction", " reduction"},  // Clang
    {".red_init.", " reduction"},
    {".red_comb.", " reduction"},
    {".omp_task_entry", " task"},
    {".omp_task_", " task helper"},
    {".omp_outlined_debug__", " body"},
    {".omp_outlined", ""},
    {"..omp_par", ""},  // Flang
    {"._omp_fn", ""},   // GCC
    {"._omp_cpyfn", " task helper"},
    {".omp.copyprivate", " copy"},
}};

struct Outlined {
  std::string_view parent;  // Its symbol; may be empty.
  std::string tag;
};

std::optional<Outlined> ParseOutlined(std::string_view symbol) {
  size_t start = std::string_view::npos;
  std::string_view kind;
  for (const Marker& marker : kMarkers) {
    if (start == std::string_view::npos) kind = marker.kind;
    start = std::min(start, symbol.find(marker.text));
  }
  if (start == std::string_view::npos) return std::nullopt;

  constexpr std::string_view kDigits = "0123456789";
  std::string_view number = symbol.substr(std::min(symbol.find_first_of(kDigits, start), symbol.size()));
  number = number.substr(0, number.find_first_not_of(kDigits));
  std::string tag(kOutlinedTag);
  tag.append(kind).append(number.empty() ? "" : " ").append(number).append("]");
  return Outlined{symbol.substr(0, start), tag};
}

}  // namespace

void NameOutlinedFunctions(Profile& profile) {
  absl::flat_hash_map<FunctionId, Outlined> outlined;
  for (FunctionId id = kFirstRealFunction; id < profile.functions.size(); ++id) {
    const Function& function = profile.functions[id];
    if (function.role || function.symbol.find('.') == std::string::npos) continue;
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
