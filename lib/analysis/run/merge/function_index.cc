#include "analysis/run/merge/function_index.h"

#include <algorithm>

namespace flip::analysis {
namespace {

// Hosts may keep one binary in different directories, so the whole path counts only without a build id.
std::pair<std::string, std::string> IdentityOf(const Module& module) {
  return {module.build_id, module.build_id.empty() ? module.path : module.name};
}

}  // namespace

FunctionIndex::FunctionIndex(const Profile& profile)
    : modules_(profile.modules), size_(profile.functions.size()), grows_(false) {
  for (uint32_t id = 0; id < modules_.size(); ++id) {
    if (modules_[id].name != kRegionModule || !modules_[id].path.empty())
      module_ids_[IdentityOf(modules_[id])] = id;
  }
  for (FunctionId id = kFirstRealFunction; id < size_; ++id) {
    const Function& function = profile.functions[id];
    function_ids_[{*function.module, function.address}] = id;
    if (function.is_region()) region_ids_[{function.symbol, *function.role}] = id;
  }
}

uint32_t FunctionIndex::ModuleId(const format::Module& module) {
  const Module seen{.name = module.path.substr(module.path.rfind('/') + 1),
                    .path = module.path,
                    .build_id = module.build_id,
                    .sled_functions = module.record.sled_functions};
  const auto [entry, is_new] = module_ids_.try_emplace(IdentityOf(seen), modules_.size());
  if (is_new) modules_.push_back(seen);
  Module& merged = modules_[entry->second];
  merged.path = std::min(merged.path, seen.path);
  merged.sled_functions = std::max(merged.sled_functions, seen.sled_functions);
  return entry->second;
}

FunctionId FunctionIndex::Numbered(FunctionId& id, bool is_new) {
  if (is_new) id = grows_ ? size_++ : kUnknownCode;
  return id;
}

FunctionId FunctionIndex::IdAt(uint32_t module, uint32_t address) {
  const auto [entry, is_new] = function_ids_.try_emplace({module, address});
  return Numbered(entry->second, is_new);
}

FunctionId FunctionIndex::RegionId(format::Role role, const std::string& name) {
  const auto [entry, is_new] = region_ids_.try_emplace({name, role});
  return Numbered(entry->second, is_new);
}

void FunctionIndex::Describe(Totals& totals) && {
  totals.functions.resize(size_);
  const auto locate = [&](FunctionId id, uint32_t module, uint32_t address) {
    totals.functions[id].module = module;
    totals.functions[id].address = address;
  };
  for (const auto& [key, id] : function_ids_) locate(id, key.first, key.second);
  uint32_t regions = 0;
  for (const auto& [key, id] : region_ids_) locate(id, modules_.size(), regions++);
  if (regions > 0) modules_.push_back({.name = kRegionModule, .path = "", .build_id = ""});
  totals.profile.modules = std::move(modules_);
}

}  // namespace flip::analysis
