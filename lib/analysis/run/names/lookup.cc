#include "analysis/run/names/lookup.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <fnmatch.h>

#include <algorithm>
#include <functional>
#include <optional>

#include "base/error.h"
#include "base/names/demangle.h"
#include "base/names/name_query.h"
#include "base/text.h"

namespace flip::analysis {
namespace {

constexpr size_t kListedCandidates = 8;

bool AnyName(const Function& function, const std::function<bool(const std::string&)>& holds) {
  return holds(function.name) || holds(function.symbol) || std::ranges::any_of(function.aliases, holds);
}

// The name of a region or a wait is text, whatever it looks like.
std::string BareNameOf(const Function& function) {
  return function.is_region() ? function.name : BareName(function.name);
}

std::vector<FunctionId> HeaviestFirst(const Profile& profile, std::vector<FunctionId> ids) {
  std::ranges::stable_sort(ids, std::greater(),
                           [&](FunctionId id) { return profile.functions[id].figures.total_ns; });
  return ids;
}

std::vector<FunctionId> FunctionsWhere(const Profile& profile,
                                       const std::function<bool(const Function&)>& holds) {
  std::vector<FunctionId> found;
  for (FunctionId id = 0; id < profile.functions.size(); ++id) {
    if (profile.functions[id].ran && holds(profile.functions[id])) found.push_back(id);
  }
  return HeaviestFirst(profile, std::move(found));
}

std::string ListCandidates(const Profile& profile, const std::vector<FunctionId>& ids) {
  std::string list;
  for (const FunctionId id : std::span(ids).first(std::min(ids.size(), kListedCandidates))) {
    const Function& function = profile.functions[id];
    absl::StrAppend(&list, list.empty() ? "" : "; ", function.name);
    if (!function.symbol.empty()) absl::StrAppend(&list, " at ", profile.AddressName(function));
  }
  if (ids.size() > kListedCandidates)
    absl::StrAppend(&list, "; and ", ids.size() - kListedCandidates, " more");
  return list;
}

bool AreClones(const Function& left, const Function& right) {
  return !left.is_region() && left.module == right.module && left.symbol != right.symbol &&
         WithoutCloneSuffix(left.symbol) == WithoutCloneSuffix(right.symbol);
}

// Empty unless all are one function, or clones of one.
std::optional<FunctionId> OnlyOne(const Profile& profile, const std::vector<FunctionId>& found,
                                  const std::string& name) {
  if (found.empty()) return std::nullopt;
  std::vector<FunctionId> originals;
  std::vector<FunctionId> whole;
  for (const FunctionId id : found) {
    const Function& function = profile.functions[id];
    if (function.is_region() || WithoutCloneSuffix(function.symbol) == function.symbol)
      originals.push_back(id);
    if (function.name == name || function.symbol == name) whole.push_back(id);
  }
  if (whole.size() == 1) return whole.front();
  const FunctionId first = originals.empty() ? found.front() : originals.front();
  const auto belongs = [&](FunctionId id) {
    return id == first || AreClones(profile.functions[first], profile.functions[id]);
  };
  return std::ranges::all_of(found, belongs) ? std::optional(first) : std::nullopt;
}

// JSON writes U+FFFD for bytes that are not UTF-8, so only the ASCII of such a name is sure to tell it apart.
std::string AsciiOf(std::string name) {
  std::erase_if(name, [](unsigned char byte) { return byte > 0x7f; });
  return name;
}

}  // namespace

bool Matches(const Function& function, const std::string& pattern) {
  // A report may have left out a part of the name, a byte or a clone's number.
  if (absl::StrContains(pattern, "…") || absl::StrContains(pattern, "\ufffd") ||
      absl::StrContains(pattern, ".")) {
    NameQuery query(pattern);
    query.Offer(0, {.name = function.name, .symbol = function.symbol, .is_region = function.is_region()});
    if (!query.found().empty()) return true;
  }
  const std::string part = LowerCase(pattern);
  return AnyName(function, [&](const std::string& name) {
    return absl::StrContains(LowerCase(name), part) ||
           absl::StrContains(LowerCase(PlainSpelling(name)), part) ||
           (!name.empty() && MatchesGlob(pattern, name, FNM_CASEFOLD));
  });
}

std::vector<FunctionId> FunctionsNamed(const Profile& profile, const std::string& name) {
  NameQuery query(name);
  const bool has_address = absl::StrContains(name, "+0x");
  for (FunctionId id = 0; id < profile.functions.size(); ++id) {
    const Function& function = profile.functions[id];
    if (!function.ran) continue;
    query.Offer(id, {.name = function.name,
                     .symbol = function.symbol,
                     .aliases = function.aliases,
                     .address = has_address ? profile.AddressName(function) : "",
                     .is_region = function.is_region()});
  }
  return HeaviestFirst(profile, query.found());
}

std::vector<FunctionId> ClonesOf(const Profile& profile, FunctionId id) {
  return FunctionsWhere(profile,
                        [&](const Function& other) { return AreClones(profile.functions[id], other); });
}

void KeepNamesApart(Profile& profile) {
  const auto is_odd = [](const Function& function) { return Printable(function.name) != function.name; };
  if (std::ranges::none_of(profile.functions, is_odd)) return;
  absl::flat_hash_set<std::string> taken;
  absl::flat_hash_map<std::string, absl::flat_hash_set<std::string>> lookalikes;
  for (const Function& function : profile.functions) {
    if (!is_odd(function)) taken.insert(function.name);
    if (!IsUtf8(function.name) || absl::StrContains(function.name, "\ufffd"))
      lookalikes[AsciiOf(function.name)].insert(function.name);
  }
  for (Function& function : profile.functions) {
    if (!is_odd(function)) continue;
    const std::string shown = Printable(function.name);
    if (taken.contains(shown)) {
      function.name = shown + " [bytes]";
    } else if (!IsUtf8(function.name) && lookalikes[AsciiOf(function.name)].size() > 1) {
      function.name = shown;
    }
  }
}

FunctionId FindFunction(const Profile& profile, const std::string& name) {
  const std::vector<FunctionId> found = FunctionsNamed(profile, name);
  if (const std::optional<FunctionId> id = OnlyOne(profile, found, name)) return *id;
  if (!found.empty()) {
    throw Error(absl::StrCat("'", name, "' is ambiguous; give the full name or the address of one of these: ",
                             ListCandidates(profile, found)));
  }
  const std::string fault = absl::StrCat("no function '", name, "' ran (it may be inlined or filtered out)");
  const auto similar =
      FunctionsWhere(profile, [&](const Function& function) { return Matches(function, name); });
  if (!similar.empty()) throw Error(fault + "; similar ones: " + ListCandidates(profile, similar));
  const auto all = FunctionsWhere(profile, [](const Function&) { return true; });
  throw Error(all.empty() ? fault : fault + "; the heaviest ones: " + ListCandidates(profile, all));
}

std::string UniqueName(const Profile& profile, FunctionId id) {
  const Function& function = profile.functions[id];
  for (const std::string& name : {BareNameOf(function), function.symbol}) {
    if (!name.starts_with('-') && OnlyOne(profile, FunctionsNamed(profile, name), name) == id) return name;
  }
  return profile.AddressName(function);
}

}  // namespace flip::analysis
