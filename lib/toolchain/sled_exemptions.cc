#include "toolchain/sled_exemptions.h"

#include <algorithm>
#include <functional>
#include <locale>
#include <set>
#include <sstream>

#include "base/error.h"
#include "base/lines.h"
#include "base/mapped_file.h"
#include "base/text.h"

namespace flip::toolchain {
namespace {

namespace fs = std::filesystem;

// Such a symbol means only itself in Clang's list, in GCC's specs and in LLVM's options.
bool IsPlainSymbol(std::string_view symbol) {
  return !symbol.empty() && std::ranges::all_of(symbol, [](char c) {
    return std::isalnum(c, std::locale::classic()) || c == '_' || c == '.';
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
      throw Error(list.string() + ":" + std::to_string(lines.number()) + ": " + Quoted(symbol) +
                  " is not a symbol; give one mangled name a line, or delete the file");
    }
    symbols.insert(symbol);
  }
  return symbols;
}

}  // namespace

void WriteExemptionList(const Words& symbols, std::ostream& out) {
  out << "# `flip cc --profile` gives these functions no sleds. One symbol a line.\n";
  for (const std::string& symbol : symbols) {
    if (IsPlainSymbol(symbol)) out << symbol << '\n';
  }
}

Words ExemptionFlags(const fs::path& list, CompilerFamily family, WriteFile write) {
  const std::set<std::string> symbols = ReadList(list);
  if (symbols.empty()) return {};
  const auto file_beside = [&](const char* extension, const std::string& text) {
    // Its name follows its text, since ccache does not read the file behind -fxray-attr-list.
    std::ostringstream name;
    name << list.stem().string() << '-' << std::hex << std::hash<std::string>()(text) << extension;
    std::string path = list.parent_path() / name.str();
    write(path, text);
    return path;
  };
  if (family == CompilerFamily::kClang) {
    const std::string text = "[never]\nfun:" + Join(symbols, "\nfun:") + "\n";
    return {"-Xclang", "-fxray-attr-list=" + file_beside(".xray", text)};
  }
  if (family == CompilerFamily::kGcc)
    return {"-specs=" + file_beside(".specs", "*flip_without_sleds:\n" + Join(symbols, " ") + "\n\n")};
  Words flags;
  // The mark that lib/toolchain/flang looks for. LLVM forces only attributes that it knows, and this one
  // changes no code.
  for (const std::string& symbol : symbols) {
    flags.insert(flags.end(), {"-mllvm", "-force-attribute=" + symbol + ":skipprofile"});
  }
  return flags;
}

}  // namespace flip::toolchain
