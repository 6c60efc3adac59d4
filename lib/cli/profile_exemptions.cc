// `flip cc --profile`: from a profile to the functions that get no sleds.

#include <algorithm>
#include <filesystem>

#include "analysis/select/costly_sleds.h"
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/named_profile.h"
#include "report/files/output_file.h"
#include "toolchain/sled_exemptions.h"

namespace flip::cli {
namespace {

namespace fs = std::filesystem;

void WriteList(const std::string& path, const fs::path& list) {
  if (fs::is_regular_file(path)) throw Error(path + " is a single file; give a profile's whole directory");
  const analysis::Profile profile = LoadNamed(path).profile;
  if (std::ranges::none_of(profile.functions, [](const analysis::Function& function) {
        return !function.role && function.figures.calls.count > 0;
      })) {
    throw Error(path + " has counted no call; give the profile of a build with all sleds, with recording on");
  }
  WarnOfUnreadFiles(profile);
  Words symbols;
  for (const analysis::FunctionId id : analysis::FunctionsWithCostlySleds(profile)) {
    const analysis::Function& function = profile.functions[id];
    symbols.push_back(function.symbol);
    symbols.insert(symbols.end(), function.aliases.begin(), function.aliases.end());
  }
  report::WriteIfMissing(list, [&](std::ostream& out) { toolchain::WriteExemptionList(symbols, out); });
}

}  // namespace

Words ExemptionFlagsOfProfile(const std::string& profile, toolchain::CompilerFamily family) {
  if (profile.empty()) throw Error("--profile: the path is empty");
  // The first call of a build leaves the list inside the profile, so that later ones need not load that.
  const fs::path list = fs::absolute(profile) / "without-sleds.txt";
  if (!fs::exists(list)) WriteList(profile, list);
  return toolchain::ExemptionFlags(list, family, [](const std::string& path, const std::string& text) {
    report::WriteIfMissing(path, [&](std::ostream& out) { out << text; });
  });
}

}  // namespace flip::cli
