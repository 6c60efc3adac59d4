// Numbers the modules and functions of a run, whose processes each have their own keys for them.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "analysis/run/merge/totals.h"
#include "analysis/run/profile.h"
#include "format/reader.h"

namespace flip::analysis {

class FunctionIndex {
 public:
  // Numbers in order of arrival.
  FunctionIndex() = default;

  // Numbers as `profile` does. A function that is new since then, in a run that goes on, is kUnknownCode.
  explicit FunctionIndex(const Profile& profile);

  uint32_t ModuleId(const format::Module& module);
  FunctionId IdAt(uint32_t module, uint32_t address);
  FunctionId RegionId(format::Role role, const std::string& name);

  [[nodiscard]] const Module& module(uint32_t id) const { return modules_[id]; }
  [[nodiscard]] size_t size() const { return size_; }

  // Gives `totals` its modules, and each of its functions a module and an address.
  void Describe(Totals& totals) &&;

 private:
  FunctionId Numbered(FunctionId& id, bool is_new);

  std::vector<Module> modules_;
  std::map<std::pair<std::string, std::string>, uint32_t> module_ids_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, FunctionId> function_ids_;
  std::map<std::pair<std::string, format::Role>, FunctionId> region_ids_;
  FunctionId size_ = kFirstRealFunction;
  bool grows_ = true;
};

}  // namespace flip::analysis
