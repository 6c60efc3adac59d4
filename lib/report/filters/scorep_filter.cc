#include "report/filters/scorep_filter.h"

#include <absl/strings/ascii.h>

#include <ostream>
#include <set>
#include <string_view>

#include "analysis/run/names/linker_names.h"
#include "base/names/demangle.h"
#include "base/text.h"

namespace flip::report {
namespace {

bool IsKeyword(std::string_view word) {
  return word == "INCLUDE" || word == "EXCLUDE" || word == "MANGLED" || word == "DEMANGLED" ||
         word.starts_with("SCOREP_");
}

std::string PatternFor(const std::string& symbol) {
  const std::optional<size_t> digit = StructorDigit(symbol);
  std::string pattern = IsKeyword(symbol) ? "\\" : "";
  const bool is_text = IsUtf8(symbol);
  for (size_t at = 0; at < symbol.size(); ++at) {
    const char c = symbol[at];
    if (at == digit) {
      pattern += "[12]";  // Score-P's GCC plug-in knows only C2 and D2.
    } else if (absl::ascii_iscntrl(c) || (!is_text && !absl::ascii_isascii(c))) {
      pattern += '?';  // No escape lets a pattern span lines, or stands for a byte.
    } else if (c == '\\') {
      pattern += R"([\\])";  // Score-P takes any backslash before a space or line end for an escape.
    } else {
      if (std::string_view(" #*?[]").find(c) != std::string_view::npos) pattern += '\\';
      pattern += c;
    }
  }
  return pattern;
}

}  // namespace

std::vector<std::string> ScorepPatterns(std::span<const std::string> symbols) {
  std::set<std::string> patterns;
  for (const std::string& symbol : symbols) {
    for (const std::string& spelling : analysis::SpellingsOf(symbol)) patterns.insert(PatternFor(spelling));
  }
  return {patterns.begin(), patterns.end()};
}

void WriteScorepFilter(const std::vector<std::string>& patterns, const std::string& comment,
                       std::ostream& out) {
  out << "# " << Printable(comment) << "\nSCOREP_REGION_NAMES_BEGIN\n  EXCLUDE *\n";
  for (const std::string& pattern : patterns) out << "  INCLUDE MANGLED " << pattern << '\n';
  out << "SCOREP_REGION_NAMES_END\n";
}

}  // namespace flip::report
