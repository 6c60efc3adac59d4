// What one process knows about the functions that its file mentions.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/run/merge/function_index.h"
#include "analysis/run/profile.h"
#include "format/reader.h"

namespace flip::analysis {

struct LocalFunction {
  FunctionId id = kRootFunction;
  uint8_t role_or_zero = 0;
  bool has_sleds : 1 = false;
  bool off : 1 = false;
  bool named : 1 = false;
  bool looks_like_startup : 1 = false;
  bool is_libc_start : 1 = false;
  bool is_drivers : 1 = false;    // It belongs to a GPU's driver or runtime.
  bool opens_ranges : 1 = false;  // It begins regions for its caller.

  [[nodiscard]] std::optional<format::Role> role() const {
    return role_or_zero == 0 ? std::nullopt : std::optional(format::Role{role_or_zero});
  }

  [[nodiscard]] bool is_mpi() const { return role() == format::Role::kMpi; }

  // For a frame with only start-up frames above it. A stripped program's _start is known by its callee.
  [[nodiscard]] bool IsStartup(bool calls_libc_start) const {
    return !has_sleds && !role() && id >= kFirstRealFunction && (looks_like_startup || calls_libc_start);
  }
};

class LocalFunctions {
 public:
  LocalFunctions(const format::ProcessFile& file, FunctionIndex& index);

  LocalFunction operator[](format::FunctionKey key) { return Find(key); }
  [[nodiscard]] uint32_t ModuleId(uint32_t index) const { return modules_[index]; }  // In the run.

 private:
  struct Entry {
    format::FunctionKey key;
    LocalFunction function;
  };

  // A file lists its functions in one order in several kinds of record, so the table is seldom needed.
  LocalFunction& Find(format::FunctionKey key) {
    if (next_ < entries_.size() && entries_[next_].key == key) return entries_[next_++].function;
    return LookUp(key);
  }

  LocalFunction& LookUp(format::FunctionKey key);
  void AddRegions(const format::ProcessFile& file);
  void AddSymbol(const format::Symbol& symbol);

  FunctionIndex& index_;
  std::vector<uint32_t> modules_;
  std::vector<bool> starts_programs_;  // By module.
  std::vector<bool> are_drivers_;      // The same.
  absl::flat_hash_map<format::FunctionKey, format::Role> roles_;
  std::vector<Entry> entries_;  // In order of first mention.
  absl::flat_hash_map<format::FunctionKey, uint32_t> entry_indices_;
  size_t next_ = 0;  // The entry after the one found last.
};

}  // namespace flip::analysis
