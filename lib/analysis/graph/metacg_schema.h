// The keys that FLIP reads in MetaCG 2 and 4: the type of each value, and where it goes.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "analysis/graph/call_graph.h"

namespace flip::analysis::metacg {

enum class Type : uint8_t { kObject, kArray, kObjectOrArray, kString, kCount, kBoolean, kOther };

// What a value means.
enum class Part : uint8_t {
  kIgnored,
  kDocument,
  kTop,
  kHeader,
  kVersion,
  kGraph,
  kNodes,
  kOwnHeader,
  kModules,
  kModule,
  kModuleName,
  kModulePath,
  kBuildId,
  kSledFunctions,
  kNode,
  kName,
  kOrigin,
  kCallees,
  kMeta,
  kOverrides,
  kOverriddenBy,
  kCallee,
  kOverridden,
  kOverrider,
  kFileProperties,
  kOperations,
  kInlineInfo,
  kOverrideInfo,
  kOwn,
  kAliases,
  kAlias,
  kModuleIndex,
  kKindList,
  kKindEntry,
  kHosts,
  kHost,
  kCount,
  kFlag,
  kKnownFlag,
};

struct Rule {
  Part parent;
  std::string_view key;  // Empty for any key, and for the elements of an array.
  Part part;
  Type type;
  uint32_t GraphFunction::* count = nullptr;
  bool GraphFunction::* flag = nullptr;
  std::optional<bool> GraphFunction::* known_flag = nullptr;
  bool GraphCall::* kind = nullptr;
};

constexpr Rule Count(Part parent, std::string_view key, uint32_t GraphFunction::* member) {
  return {parent, key, Part::kCount, Type::kCount, member};
}
constexpr Rule Flag(Part parent, std::string_view key, bool GraphFunction::* member) {
  return {parent, key, Part::kFlag, Type::kBoolean, nullptr, member};
}
constexpr Rule Flag(Part parent, std::string_view key, std::optional<bool> GraphFunction::* member) {
  return {parent, key, Part::kKnownFlag, Type::kBoolean, nullptr, nullptr, member};
}
constexpr Rule KindList(std::string_view key, bool GraphCall::* member) {
  return {Part::kOwn, key, Part::kKindList, Type::kArray, nullptr, nullptr, nullptr, member};
}

using enum Part;
inline constexpr Rule kIgnore = {kIgnored, "", kIgnored, Type::kOther};
inline constexpr Rule kWhole = {kDocument, "", kDocument, Type::kArray};
// The first rule that fits wins, and the most frequent come first.
inline constexpr Rule kRules[] = {
    {kCallees, "", kCallee, Type::kString},
    {kKindList, "", kKindEntry, Type::kString},
    {kNode, "callees", kCallees, Type::kObjectOrArray},
    {kNode, "functionName", kName, Type::kString},
    {kNode, "origin", kOrigin, Type::kString},
    Flag(kNode, "hasBody", &GraphFunction::has_body),
    {kNode, "meta", kMeta, Type::kObject},
    {kNode, "overrides", kOverrides, Type::kArray},
    {kNode, "overriddenBy", kOverriddenBy, Type::kArray},
    {kNode, "overridenBy", kOverriddenBy, Type::kArray},  // As CaPI spells it.
    {kOverrides, "", kOverridden, Type::kString},
    {kOverriddenBy, "", kOverrider, Type::kString},
    Count(kMeta, "numStatements", &GraphFunction::statements),
    Count(kMeta, "loopDepth", &GraphFunction::loop_depth),
    Flag(kMeta, "isInlined", &GraphFunction::declared_inline),
    Flag(kMeta, "containsPointerCall", &GraphFunction::has_indirect_calls),
    {kMeta, "fileProperties", kFileProperties, Type::kObject},
    {kMeta, "numOperations", kOperations, Type::kObject},
    {kMeta, "inlineInfo", kInlineInfo, Type::kObject},
    {kMeta, "overrideMD", kOverrideInfo, Type::kObject},
    {kMeta, "flip", kOwn, Type::kObject},
    {kFileProperties, "origin", kOrigin, Type::kString},
    Flag(kFileProperties, "systemInclude", &GraphFunction::in_system_header),
    Count(kOperations, "numberOfIntOps", &GraphFunction::integer_operations),
    Count(kOperations, "numberOfFloatOps", &GraphFunction::float_operations),
    Count(kOperations, "numberOfControlFlowOps", &GraphFunction::control_operations),
    Count(kOperations, "numberOfMemoryAccesses", &GraphFunction::memory_operations),
    Flag(kInlineInfo, "markedInline", &GraphFunction::declared_inline),
    {kOverrideInfo, "overrides", kOverrides, Type::kArray},
    {kOverrideInfo, "overriddenBy", kOverriddenBy, Type::kArray},
    {kOwn, "symbol", kName, Type::kString},
    {kOwn, "aliases", kAliases, Type::kArray},
    {kAliases, "", kAlias, Type::kString},
    {kOwn, "inlinedInto", kHosts, Type::kArray},
    {kHosts, "", kHost, Type::kString},
    {kOwn, "module", kModuleIndex, Type::kCount},
    Count(kOwn, "address", &GraphFunction::address),
    Count(kOwn, "bytes", &GraphFunction::bytes),
    Count(kOwn, "loops", &GraphFunction::loops),
    Flag(kOwn, "hasSleds", &GraphFunction::has_sleds),
    Flag(kOwn, "inlinedAnywhere", &GraphFunction::inlined),
    Flag(kOwn, "hasIndirectTailCalls", &GraphFunction::has_indirect_tail_calls),
    KindList("direct", &GraphCall::direct),
    KindList("tail", &GraphCall::tail),
    KindList("possible", &GraphCall::possible),
    KindList("observed", &GraphCall::observed),
    KindList("inlined", &GraphCall::inlined),
    {kGraph, "nodes", kNodes, Type::kObject},
    {kGraph, "meta", kIgnored, Type::kOther},
    {kGraph, "", kNode, Type::kObject},
    {kNodes, "", kNode, Type::kObject},
    {kDocument, "", kTop, Type::kObject},
    {kTop, "_CG", kGraph, Type::kObject},
    {kTop, "_MetaCG", kHeader, Type::kObject},
    {kHeader, "version", kVersion, Type::kString},
    {kTop, "flip", kOwnHeader, Type::kObject},
    {kOwnHeader, "modules", kModules, Type::kArray},
    {kModules, "", kModule, Type::kObject},
    {kModule, "name", kModuleName, Type::kString},
    {kModule, "path", kModulePath, Type::kString},
    {kModule, "buildId", kBuildId, Type::kString},
    {kModule, "sledFunctions", kSledFunctions, Type::kCount},
};

}  // namespace flip::analysis::metacg
