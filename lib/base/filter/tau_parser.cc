#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/filter/parser.h"
#include "base/lines.h"
#include "base/text.h"

namespace flip::filter {
namespace {

struct TauList {
  std::string_view name;
  RuleList Rules::* list;  // Null for a block that selects nothing.
  bool excludes;
};

constexpr std::array<TauList, 5> kTauLists = {{
    {"EXCLUDE_LIST", &Rules::functions, true},
    {"INCLUDE_LIST", &Rules::functions, false},
    {"FILE_EXCLUDE_LIST", &Rules::files, true},
    {"FILE_INCLUDE_LIST", &Rules::files, false},
    {"INSTRUMENT_SECTION", nullptr, false},
}};

constexpr size_t kMaxNotes = 20;

const TauList* FindBlock(std::string_view line, std::string_view prefix) {
  if (!StartsWithIgnoringCase(line, prefix)) return nullptr;
  const auto* const block = std::ranges::find_if(kTauLists, [&](const TauList& known) {
    return EqualsIgnoringCase(line.substr(prefix.size()), known.name);
  });
  return block == kTauLists.end() ? nullptr : block;
}

// In TAU an exclusion always wins, and a list of inclusions shuts out everything else.
void PutExclusionsLast(RuleList& list) {
  std::ranges::sort(list.rules, {}, [](const Rule& rule) { return std::pair(rule.excludes, rule.line); });
  list.excludes_by_default = !list.rules.empty() && !list.rules.front().excludes;
}

class TauParser {
 public:
  TauParser(std::string_view text, const std::string& path) : lines_(text) {
    rules_.path = path;
    rules_.dialect = Dialect::kTau;
  }

  Rules Parse() && {
    while (const auto line = lines_.Next()) {
      const std::string_view entry = Trim(*line);
      if (entry.empty() || entry.starts_with('#')) {
        NoteLikelyPattern(entry);
      } else if (block_ == nullptr) {
        ParseBetweenBlocks(entry);
      } else {
        ParseInBlock(entry);
      }
    }
    PutExclusionsLast(rules_.functions);
    PutExclusionsLast(rules_.files);
    return std::move(rules_);
  }

 private:
  void ParseBetweenBlocks(std::string_view entry) {
    block_ = FindBlock(entry, "BEGIN_");
    if (block_ != nullptr) {
      if (block_->list == nullptr) Note("the instrument section is ignored: FLIP selects whole functions");
    } else if (StartsWithIgnoringCase(entry, "BEGIN_") || StartsWithIgnoringCase(entry, "SCOREP_")) {
      // TAU would skip the whole block without a word.
      Refuse(Quoted(entry) +
             " starts no TAU block; write BEGIN_EXCLUDE_LIST, BEGIN_INCLUDE_LIST, BEGIN_FILE_EXCLUDE_LIST or "
             "BEGIN_FILE_INCLUDE_LIST alone on its line");
    } else {
      Note(Quoted(entry) + " is outside any block and is ignored; move it into one, or start it with #");
    }
  }

  void ParseInBlock(std::string_view entry) {
    if (FindBlock(entry, "END_") == block_) {
      block_ = nullptr;
    } else if (FindBlock(entry, "END_") != nullptr || FindBlock(entry, "BEGIN_") != nullptr) {
      Refuse(Quoted(entry) + " is inside another block; close that with END_" + std::string(block_->name));
    } else if (block_->list != nullptr) {
      const std::string_view pattern = block_->list == &Rules::functions ? Unquote(entry) : entry;
      rules_.Add(rules_.*block_->list,
                 {.pattern = std::string(pattern), .line = lines_.number(), .excludes = block_->excludes});
    }
  }

  [[nodiscard]] std::string_view Unquote(std::string_view entry) const {
    if (!entry.starts_with('"')) return entry;
    const size_t close = entry.find('"', 1);
    if (close == std::string_view::npos) Refuse("a quote is never closed; add \" after the pattern");
    const std::string_view pattern = Trim(entry.substr(1, close - 1));
    if (pattern.empty()) Refuse("the quotes hold no pattern; remove the line");
    return pattern;
  }

  void NoteLikelyPattern(std::string_view comment) {
    const bool lists_functions = block_ != nullptr && block_->list == &Rules::functions;
    if (lists_functions && comment.ends_with('#') && comment.find(' ') == std::string_view::npos &&
        comment.find_first_not_of('#') != std::string_view::npos) {
      Note(Quoted(comment) + " is a comment; put it in double quotes if it is a pattern");
    }
  }

  void Note(const std::string& text) {
    if (rules_.notes.size() < kMaxNotes) rules_.notes.push_back(rules_.Message(lines_.number(), text));
  }

  [[noreturn]] void Refuse(const std::string& fault) const {
    throw Error(rules_.Message(lines_.number(), fault));
  }

  Lines lines_;
  Rules rules_;
  const TauList* block_ = nullptr;
};

}  // namespace

Rules ParseTau(std::string_view text, const std::string& path) { return TauParser(text, path).Parse(); }

}  // namespace flip::filter
