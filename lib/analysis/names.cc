#include "analysis/names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <functional>

#include "analysis/outlined_names.h"
#include "base/error.h"
#include "base/filter/signature.h"

namespace flip::analysis {
namespace {

constexpr size_t kListedCandidates = 8;

// The length of the operator's sign at `at`, if the keyword comes just before.
size_t OperatorSignLength(std::string_view name, size_t at) {
  if (!filter::EndsWithOperatorKeyword(name.substr(0, at))) return 0;
  const std::string_view rest = name.substr(at);
  if (rest.starts_with("()")) return 2;
  return std::min(rest.find_first_not_of("<>=-*"), rest.size());
}

bool AnyName(const Function& function, const std::function<bool(const std::string&)>& holds) {
  return holds(function.name) || holds(function.symbol) || std::ranges::any_of(function.aliases, holds);
}

// The name of a region or a wait is text, whatever it looks like.
std::string BareNameOf(const Function& function) {
  return function.is_region() ? function.name : BareName(function.name);
}

// The heaviest come first.
std::vector<FunctionId> FunctionsWhere(const Profile& profile,
                                       const std::function<bool(const Function&)>& holds) {
  std::vector<FunctionId> found;
  for (FunctionId id = 0; id < profile.functions.size(); ++id) {
    if (profile.functions[id].ran && holds(profile.functions[id])) found.push_back(id);
  }
  std::ranges::stable_sort(found, std::greater(),
                           [&](FunctionId id) { return profile.functions[id].figures.total_ns; });
  return found;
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

}  // namespace

std::string ElideBrackets(std::string_view name, char open, char close, std::string_view replacement) {
  std::string result;
  size_t copied = 0;
  size_t opened_at = 0;
  size_t depth = 0;
  for (size_t at = 0; at < name.size(); ++at) {
    if (const size_t sign = OperatorSignLength(name, at); sign > 0) {
      at += sign - 1;
    } else if (name[at] == open) {
      if (depth++ == 0) opened_at = at;
    } else if (name[at] == close && depth > 0) {
      --depth;
      if (depth > 0 || (at == opened_at + 1 && !replacement.empty())) continue;
      result.append(name.substr(copied, opened_at - copied)).append(replacement);
      copied = at + 1;
    }
  }
  return result.append(name.substr(copied));
}

std::string BareName(std::string_view name) {
  const std::string_view clone =
      name.substr(std::min({name.find(" [clone"), name.find(kOutlinedTag), name.size()}));
  name.remove_suffix(clone.size());
  // The qualifier of a function that holds a local class or a lambda lies in the middle of the name.
  const std::string plain = absl::StrReplaceAll(filter::WithoutAbiTags(name),
                                                {{"(anonymous namespace)::", ""}, {") const::", ")::"}});
  const std::string qualified(filter::SplitSignature(plain).name);
  std::string bare = ElideBrackets(ElideBrackets(qualified, '<', '>', ""), '(', ')', "");
  absl::StripTrailingAsciiWhitespace(&bare);
  return bare.append(clone);
}

bool Matches(const Function& function, const std::string& pattern) {
  return AnyName(function, [&](const std::string& name) {
    return strcasestr(name.c_str(), pattern.c_str()) != nullptr ||
           (!name.empty() && fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0);
  });
}

std::vector<FunctionId> FunctionsNamed(const Profile& profile, const std::string& name) {
  if (name.empty()) return {};
  const std::string scoped = "::" + name;
  std::vector<FunctionId> found = FunctionsWhere(profile, [&](const Function& function) {
    return AnyName(function, [&](const std::string& known) { return known == name; }) ||
           profile.AddressName(function) == name;
  });
  if (!found.empty()) return found;
  found = FunctionsWhere(
      profile, [&](const Function& function) { return ("::" + BareNameOf(function)).ends_with(scoped); });
  if (!found.empty()) return found;
  return FunctionsWhere(profile, [&](const Function& function) {
    // Fortran's `Solve` links as `solve_`.
    const std::string whole = "::" + BareNameOf(function);
    return absl::EndsWithIgnoreCase(whole, scoped) || absl::EndsWithIgnoreCase(whole, scoped + '_');
  });
}

FunctionId FindFunction(const Profile& profile, const std::string& name) {
  const std::vector<FunctionId> found = FunctionsNamed(profile, name);
  if (found.size() == 1) return found.front();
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
    if (!name.starts_with('-') && FunctionsNamed(profile, name) == std::vector{id}) return name;
  }
  return profile.AddressName(function);
}

}  // namespace flip::analysis
