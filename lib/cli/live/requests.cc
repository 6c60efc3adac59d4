#include "cli/live/requests.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <filesystem>

#include "analysis/run/names/lookup.h"
#include "base/elf/source_locator.h"
#include "base/mapped_file.h"
#include "base/names/spellings.h"
#include "base/text.h"

namespace flip::cli::live {
namespace {

namespace channel = format::channel;
using format::FunctionKey;

constexpr size_t kMaxFilterWarnings = 10;
constexpr size_t kMaxSimilarNames = 8;

void Append(std::string& parcel, FunctionKey key) { parcel += AsText(std::as_bytes(std::span(&key, 1))); }

// Filters apply neither to regions nor to MPI's wrappers.
std::vector<std::vector<uint32_t>> FilterableByModule(const format::ProcessFile& list) {
  absl::flat_hash_set<uint32_t> exempt;
  for (const format::RoleRecord& role : list.roles) exempt.insert(format::ModuleOf(role.function));
  std::vector<std::vector<uint32_t>> addresses(list.modules.size());
  for (const format::FunctionRecord& record : list.functions) {
    const uint32_t module = format::ModuleOf(record.function);
    if (!exempt.contains(module)) addresses[module].push_back(format::AddressOf(record.function));
  }
  return addresses;
}

// Just enough of a profile to find functions by name, in the order of `list.functions`.
analysis::Profile Named(const format::ProcessFile& list) {
  analysis::Profile profile;
  for (const format::Module& module : list.modules)
    profile.modules.emplace_back().name = std::filesystem::path(module.path).filename();
  absl::flat_hash_map<FunctionKey, size_t> indices;
  for (const format::FunctionRecord& record : list.functions) {
    indices[record.function] = profile.functions.size();
    analysis::Function& function = profile.functions.emplace_back();
    function.module = format::ModuleOf(record.function);
    function.address = format::AddressOf(record.function);
    function.ran = true;
  }
  for (const format::RoleRecord& role : list.roles) {
    if (const auto index = indices.find(role.function); index != indices.end())
      profile.functions[index->second].role = role.role;
  }
  for (const format::Symbol& symbol : list.symbols) {
    const auto index = indices.find(symbol.record.function);
    if (index == indices.end()) continue;
    analysis::Function& function = profile.functions[index->second];
    (function.symbol.empty() ? function.symbol : function.aliases.emplace_back()) = symbol.name;
  }
  for (analysis::Function& function : profile.functions) {
    function.name = function.is_region() ? function.symbol : ReportedName(function.symbol);
    if (function.name.empty()) function.name = profile.AddressName(function);
  }
  analysis::KeepNamesApart(profile);
  return profile;
}

}  // namespace

FilterRequests::FilterRequests(const std::string& path) {
  if (path.empty()) return;
  filter_ = Filter::Load(path);
  path_ = std::filesystem::absolute(path);
  if (path_.size() >= sizeof(channel::Path)) throw Error("the filter's path is too long; move the file");
}

Request FilterRequests::For(Connection& process) {
  Request request{
      .command = channel::Command::kSetFilter, .argument = process.Status().functions, .parcel = path_};
  request.parcel.resize(sizeof(channel::Path));
  if (!filter_) return request;

  const format::ProcessFile list = process.ListFunctions();
  const std::vector<std::vector<uint32_t>> addresses = FilterableByModule(list);
  for (uint32_t index = 0; index < addresses.size(); ++index) {
    if (addresses[index].empty()) continue;
    const format::Module& module = list.modules[index];
    std::vector<bool>& excluded = verdicts_[{module.path + module.build_id, addresses[index]}];
    if (excluded.empty()) {
      SledMap map;
      for (const uint32_t address : addresses[index]) map.functions.push_back({.address = address});
      // The kernel keeps the executable, even if it has been rebuilt.
      const std::string executable = process.endpoint().thread / "exe";
      std::error_code ignored;
      const bool is_replaced =
          std::filesystem::read_symlink(executable, ignored) == module.path + " (deleted)";
      excluded = Excluded(module, is_replaced ? executable : module.path, map);
    }
    for (size_t i = 0; i < excluded.size(); ++i) {
      if (excluded[i]) Append(request.parcel, format::MakeFunctionKey(index, addresses[index][i]));
    }
  }
  return request;
}

std::vector<bool> FilterRequests::Excluded(const format::Module& module, const std::string& file,
                                           const SledMap& map) {
  const MappedFile mapped(file);
  const ElfImage image(mapped.bytes(), module.path);
  if (AsText(image.BuildId()) != module.build_id)
    throw Error(module.path +
                " has been rebuilt since it was loaded, so no filter can be put to it; use `pin`");
  std::vector<std::string> sources;
  if (filter_->NeedsSourceFiles()) sources = SourceLocator(file, module.build_id).FilesOf(map);
  return filter_->Excluded(image, map, sources);
}

std::vector<std::string> FilterRequests::Warnings() const {
  return filter_ ? filter_->Warnings(kMaxFilterWarnings) : std::vector<std::string>();
}

Request PinRequests::For(Connection& process) {
  const format::ProcessFile list = process.ListFunctions();
  const analysis::Profile profile = Named(list);
  Request request{.command = channel::Command::kPin,
                  .argument = tier_ ? static_cast<uint64_t>(*tier_) : channel::kUnpinned,
                  .parcel = {}};
  for (const analysis::FunctionId id : analysis::FunctionsNamed(profile, name_)) {
    const analysis::Function& function = profile.functions[id];
    const format::Tier highest = list.functions[id].tier;
    if (tier_ && !function.is_region() && *tier_ > highest) {
      throw Error(absl::StrCat(function.name, " cannot be ",
                               highest == format::Tier::kOff ? "counted" : "timed",
                               " in this run, as its code has no usable sleds; build it with `flip cc`"));
    }
    Append(request.parcel, list.functions[id].function);
    matches_.insert(function.name);
  }
  for (const analysis::Function& function : profile.functions) {
    if (!matches_.empty() || similar_.size() == kMaxSimilarNames) break;
    if (analysis::Matches(function, name_)) similar_.insert(function.name);
  }
  // Another process of the run may have it.
  if (request.parcel.empty()) request.command = channel::Command::kStatus;
  return request;
}

const std::set<std::string>& PinRequests::RequireMatches() const {
  if (!matches_.empty()) return matches_;
  throw Error(absl::StrCat("no function with sleds, and no region so far, is called ", Quoted(name_),
                           similar_.empty()
                               ? "; it may be inlined, unpatched, or in a plug-in that is not open"
                               : "; similar ones: " + absl::StrJoin(similar_, "; ")));
}

}  // namespace flip::cli::live
