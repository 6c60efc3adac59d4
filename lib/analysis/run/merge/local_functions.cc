#include "analysis/run/merge/local_functions.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "analysis/run/names/device_names.h"

namespace flip::analysis {
namespace {

using format::FunctionKey;
using format::Role;

bool IsLibcStart(std::string_view symbol) { return symbol.starts_with("__libc_start_"); }

bool IsStartupSymbol(std::string_view symbol) {
  constexpr std::array<std::string_view, 12> kSymbols = {
      "_start",       "start_thread",  "clone",     "clone3",         "__clone",  "__clone3",
      "__GI___clone", "__GI___clone3", "_dl_start", "_dl_start_user", "_dl_init", "call_init"};
  return IsLibcStart(symbol) || std::ranges::find(kSymbols, symbol) != kSymbols.end();
}

bool IsLibcOrLoader(std::string_view module) {
  return module.starts_with("libc.so") || module.starts_with("ld-linux") || module.starts_with("ld.so");
}

}  // namespace

LocalFunctions::LocalFunctions(const format::ProcessFile& file, FunctionIndex& index) : index_(index) {
  for (const format::Module& module : file.modules) {
    modules_.push_back(index.ModuleId(module));
    starts_programs_.push_back(IsLibcOrLoader(index.module(modules_.back()).name));
    are_drivers_.push_back(IsDriverLibrary(index.module(modules_.back()).name));
  }
  for (const format::RoleRecord& record : file.roles) roles_[record.function] = record.role;
  entries_.reserve(file.functions.size());
  entry_indices_.reserve(file.functions.size());
  AddRegions(file);
  for (const format::FunctionRecord& record : file.functions) {
    LocalFunction& function = Find(record.function);
    function.has_sleds = true;
    function.off = record.tier == format::Tier::kOff;
  }
  for (const format::Symbol& symbol : file.symbols) AddSymbol(symbol);
}

void LocalFunctions::AddRegions(const format::ProcessFile& file) {
  const auto is_mpi = [](const format::RoleRecord& record) { return record.role == Role::kMpi; };
  if (std::ranges::all_of(file.roles, is_mpi)) return;
  for (const format::Symbol& symbol : file.symbols) {
    const auto role = roles_.find(symbol.record.function);
    if (role == roles_.end() || role->second == Role::kMpi) continue;
    if (!entry_indices_.try_emplace(role->first, entries_.size()).second) continue;
    entries_.push_back({.key = role->first,
                        .function = {.id = index_.RegionId(role->second, symbol.name),
                                     .role_or_zero = static_cast<uint8_t>(role->second)}});
  }
}

void LocalFunctions::AddSymbol(const format::Symbol& symbol) {
  LocalFunction& function = Find(symbol.record.function);
  // The library's own entry stands in where no wrapper was on the stack.
  if (!function.has_sleds && !function.role() && symbol.name.starts_with("PMPI_")) {
    function.role_or_zero = static_cast<uint8_t>(Role::kMpi);
  }
  if (function.role()) return;
  function.looks_like_startup =
      IsStartupSymbol(symbol.name) || (function.named && function.looks_like_startup);
  function.is_libc_start = function.is_libc_start || IsLibcStart(symbol.name);
  function.is_drivers = function.is_drivers || (!function.has_sleds && IsDriverSymbol(symbol.name));
  function.opens_ranges = function.opens_ranges || OpensRanges(symbol.name);
  function.named = true;
}

LocalFunction& LocalFunctions::LookUp(FunctionKey key) {
  const auto [index, is_new] = entry_indices_.try_emplace(key, entries_.size());
  if (is_new) entries_.emplace_back().key = key;
  next_ = index->second + 1;
  LocalFunction& function = entries_[index->second].function;
  if (!is_new) return function;
  if (key == FunctionKey::kUnknownCallers) {
    function.id = kUnknownCallers;
  } else if (key == FunctionKey::kUnknownCode) {
    function.id = kUnknownCode;
  } else if (key != FunctionKey::kRoot) {
    function.id = index_.IdAt(modules_[format::ModuleOf(key)], format::AddressOf(key));
    function.looks_like_startup = starts_programs_[format::ModuleOf(key)];
    function.is_drivers = are_drivers_[format::ModuleOf(key)];
    if (const auto role = roles_.find(key); role != roles_.end()) {
      function.role_or_zero = static_cast<uint8_t>(role->second);
    }
  }
  return function;
}

}  // namespace flip::analysis
