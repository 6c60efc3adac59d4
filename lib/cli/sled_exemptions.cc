#include "cli/sled_exemptions.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <set>

#include "analysis/select/costly_sleds.h"
#include "base/error.h"
#include "base/lines.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "cli/named_profile.h"
#include "report/files/output_file.h"

namespace flip::cli {
namespace {

namespace fs = std::filesystem;

// Such a symbol means only itself in Clang's list, in GCC's specs and in LLVM's options.
bool IsPlainSymbol(std::string_view symbol) {
  return !symbol.empty() &&
         std::ranges::all_of(symbol, [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; });
}

void WriteList(const std::string& path, const fs::path& list) {
  if (fs::is_regular_file(path)) throw Error(path + " is a single file; give a profile's whole directory");
  const analysis::Profile profile = LoadNamed(path).profile;
  if (std::ranges::none_of(profile.functions, [](const analysis::Function& function) {
        return !function.role && function.figures.calls.count > 0;
      })) {
    throw Error(path + " has counted no call; give the profile of a build with all sleds, with recording on");
  }
  WarnOfUnreadFiles(profile);
  report::WriteIfMissing(list, [&](std::ostream& out) {
    out << "# `flip cc --profile` gives these functions no sleds. One symbol a line.\n";
    for (const analysis::FunctionId id : analysis::FunctionsWithCostlySleds(profile)) {
      const analysis::Function& function = profile.functions[id];
      if (IsPlainSymbol(function.symbol)) out << function.symbol << '\n';
      for (const std::string& alias : function.aliases) {
        if (IsPlainSymbol(alias)) out << alias << '\n';
      }
    }
  });
}

std::set<std::string> ReadList(const fs::path& list) {
  std::set<std::string> symbols;
  const MappedFile file(list);
  Lines lines(AsText(file.bytes()));
  while (const std::optional<std::string_view> line = lines.Next()) {
    const std::string symbol(Trim(line->substr(0, line->find('#'))));
    if (symbol.empty()) continue;
    if (!IsPlainSymbol(symbol)) {
      throw Error(absl::StrCat(list.string(), ":", lines.number(), ": ", Quoted(symbol),
                               " is not a symbol; give one mangled name a line, or delete the file"));
    }
    symbols.insert(symbol);
  }
  return symbols;
}

// Its name follows its text, since ccache does not read the file behind -fxray-attr-list.
std::string FileBeside(const fs::path& list, const char* extension, const std::string& text) {
  const std::string name = absl::StrCat(list.stem().string(), "-", absl::Hex(std::hash<std::string>()(text)));
  const fs::path path = list.parent_path() / (name + extension);
  report::WriteIfMissing(path, [&](std::ostream& out) { out << text; });
  return path;
}

}  // namespace

Words SledExemptionFlags(const std::string& profile, CompilerFamily family) {
  if (profile.empty()) throw Error("--profile: the path is empty");
  const fs::path list = fs::absolute(profile) / "without-sleds.txt";
  if (!fs::exists(list)) WriteList(profile, list);
  const std::set<std::string> symbols = ReadList(list);
  if (symbols.empty()) return {};
  if (family == CompilerFamily::kClang) {
    const std::string text = absl::StrCat("[never]\nfun:", absl::StrJoin(symbols, "\nfun:"), "\n");
    return {"-Xclang", "-fxray-attr-list=" + FileBeside(list, ".xray", text)};
  }
  if (family == CompilerFamily::kGcc) {
    const std::string text = absl::StrCat("*flip_without_sleds:\n", absl::StrJoin(symbols, " "), "\n\n");
    return {"-specs=" + FileBeside(list, ".specs", text)};
  }
  Words flags;
  // The mark that lib/toolchain/flang looks for. LLVM forces only attributes that it knows, and this one
  // changes no code.
  for (const std::string& symbol : symbols) {
    flags.insert(flags.end(), {"-mllvm", "-force-attribute=" + symbol + ":skipprofile"});
  }
  return flags;
}

}  // namespace flip::cli
