#include "report/filters/profiler_filters.h"

#include <absl/strings/ascii.h>

#include <ostream>
#include <set>
#include <string_view>
#include <vector>

#include "base/names/demangle.h"
#include "base/text.h"
#include "report/filters/scorep_filter.h"
#include "report/text/terminal.h"

namespace flip::report {
namespace {

using selection::ProfilerKind;
using selection::Unit;
using Units = std::vector<const Unit*>;

// These formats have no escapes, so a wildcard stands in for what would mean something else.
std::string WithWildcards(std::string text, std::string_view special, char wildcard) {
  const bool is_text = IsUtf8(text);
  for (char& letter : text) {
    if (absl::ascii_iscntrl(letter) || (!is_text && !absl::ascii_isascii(letter)) ||
        special.find(letter) != std::string_view::npos)
      letter = wildcard;
  }
  return text;
}

void WriteScorep(const Units& units, const std::string& comment, std::ostream& out) {
  std::vector<std::string> symbols;
  for (const Unit* unit : units)
    symbols.insert(symbols.end(), unit->spellings.begin(), unit->spellings.end());
  WriteScorepFilter(ScorepPatterns(symbols), comment, out);
}

void WriteTau(const Units& units, std::ostream& out) {
  std::set<std::string> patterns;
  for (const Unit* unit : units) {
    for (const std::string& symbol : unit->spellings) {
      std::string pattern = WithWildcards(Demangle(WithoutCloneSuffix(symbol)), "#\"", '?');
      const bool is_like_keyword =
          StartsWithIgnoringCase(pattern, "BEGIN_") || StartsWithIgnoringCase(pattern, "END_");
      patterns.insert(is_like_keyword ? '"' + pattern + '"' : pattern);
    }
  }
  // An empty include list would let everything in.
  if (patterns.empty()) {
    out << "BEGIN_EXCLUDE_LIST\n\"#\"\nEND_EXCLUDE_LIST\n";
    return;
  }
  out << "BEGIN_INCLUDE_LIST\n";
  for (const std::string& pattern : patterns) out << pattern << '\n';
  out << "END_INCLUDE_LIST\n";
}

// Options that patch just these functions. Demangled, uftrace would not tell overloads apart.
void WriteUftrace(const Units& units, std::ostream& out) {
  constexpr std::string_view kSpecial = " #;@!*[]\\'\"";
  std::set<std::string> patterns;
  for (const Unit* unit : units) {
    for (const std::string& symbol : unit->spellings) {
      const std::string pattern = WithWildcards(symbol, kSpecial, '?');
      // Without a library's name, it looks in the program only. A name stands for all that start with it.
      patterns.insert(pattern);
      for (const std::string& library : unit->libraries) {
        const std::string start = library.substr(0, library.find_first_of(kSpecial));
        if (library.find(".so") != std::string::npos) patterns.insert(pattern + '@' + Printable(start));
      }
    }
  }
  out << "--demangle=no\n--match=glob\n--no-libcall\n";
  for (const std::string& pattern : patterns) out << "-P " << pattern << '\n';
}

// Clang reads a pattern as a regular expression up to version 17 and as a glob since. Backslashes suit both.
void WriteXray(const Units& units, std::ostream& out) {
  std::set<std::string> patterns;
  for (const Unit* unit : units) {
    for (const std::string& symbol : unit->spellings) {
      std::string pattern;
      for (const char letter : WithWildcards(std::string(WithoutCloneSuffix(symbol)), "= ", '*')) {
        if (absl::ascii_ispunct(letter) && letter != '_' && letter != '*') pattern += '\\';
        pattern += letter;
      }
      patterns.insert(pattern);
    }
  }
  out << "[always]\n";
  for (const std::string& pattern : patterns) out << "fun:" << pattern << '\n';
  out << "[never]\nfun:*\n";
}

}  // namespace

void WriteProfilerFilter(const selection::Model& model, const selection::UnitSet& selected,
                         const std::string& comment, std::ostream& out) {
  Units units;
  for (selection::UnitId id = 0; id < selected.size(); ++id) {
    if (selected[id]) units.push_back(&model.units[id]);
  }
  const ProfilerKind profiler = model.profiler.kind;
  if (model.profiler.is_scorep() || profiler == ProfilerKind::kFlip) {
    WriteScorep(units, comment, out);
    return;
  }
  out << "# " << Printable(comment) << '\n';
  (profiler == ProfilerKind::kTau       ? WriteTau
   : profiler == ProfilerKind::kUftrace ? WriteUftrace
                                        : WriteXray)(units, out);
}

// Without --nomemory Score-P wraps malloc, at a cost that no filter removes.
FilterUse HowToUseFilter(ProfilerKind profiler, const std::string& path,
                         std::span<const std::string> program) {
  const std::string file = ShellWord(path);
  std::string run = program.empty() ? " PROGRAM ARGS..." : "";
  for (const std::string& word : program) run += ' ' + ShellWord(word);
  switch (profiler) {
    case ProfilerKind::kScorep:
      return {"with the program built by scorep --nomemory", "export SCOREP_FILTERING_FILE=" + file};
    case ProfilerKind::kScorepCompile:
      return {"in front of every GCC command of the build", "scorep --nomemory --instrument-filter=" + file};
    case ProfilerKind::kTau:
      return {"before building with TAU's compiler wrappers",
              "export TAU_OPTIONS=" + ShellWord("-optCompInst -optTauSelectFile=" + path)};
    case ProfilerKind::kUftrace:
      return {"with the program built with sleds or -fpatchable-function-entry=5",
              "uftrace record --opt-file " + file + run};
    case ProfilerKind::kXray:
      return {"as the compiler of the build", "clang -fxray-instrument -fxray-attr-list=" + file};
    case ProfilerKind::kFlip:
      break;
  }
  return {"to time just these functions", "flip run --target off --filter " + file + " --" + run};
}

}  // namespace flip::report
