#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/filter/parser.h"
#include "base/filter/scorep_words.h"
#include "base/lines.h"
#include "base/text.h"

namespace flip::filter {
namespace {

struct Block {
  std::string_view begin;
  std::string_view end;
  RuleList Rules::* list;
};

constexpr std::array<Block, 2> kBlocks = {{
    {"SCOREP_REGION_NAMES_BEGIN", "SCOREP_REGION_NAMES_END", &Rules::functions},
    {"SCOREP_FILE_NAMES_BEGIN", "SCOREP_FILE_NAMES_END", &Rules::files},
}};

class ScorePParser {
 public:
  ScorePParser(std::string_view text, const std::string& path) : lines_(text) { rules_.path = path; }

  Rules Parse() && {
    while (const auto line = lines_.Next()) ParseLine(*line);
    // PIRA lists what to keep, and leaves out the `EXCLUDE *`.
    rules_.functions.excludes_by_default =
        is_piras_ && std::ranges::none_of(rules_.functions.rules, &Rule::excludes);
    return std::move(rules_);
  }

 private:
  void ParseLine(std::string_view line) {
    line = WithoutComment(line);
    if (line.ends_with('\\'))
      Refuse("a line cannot end in a backslash; remove it, since a rule may span lines");
    patterns_on_line_ = 0;
    const std::vector<Word> words = WordsOf(line);
    for (const Word& whole : words) {
      const std::string_view word = whole.text;
      if (ParseBlockKeyword(word)) continue;
      if (block_ == nullptr) {
        Refuse(Quoted(word) +
               " is outside any block; a Score-P filter starts with SCOREP_REGION_NAMES_BEGIN or "
               "SCOREP_FILE_NAMES_BEGIN, a TAU selection file with a line such as BEGIN_EXCLUDE_LIST");
      }
      if (!ParseRuleKeyword(word, /*ends_line=*/&whole == &words.back())) ParsePattern(whole);
    }
  }

  bool ParseBlockKeyword(std::string_view word) {
    const auto* const block = std::ranges::find_if(kBlocks, [word](const Block& known) {
      return EqualsIgnoringCase(word, known.begin) || EqualsIgnoringCase(word, known.end);
    });
    if (block == kBlocks.end()) return false;
    const bool begins = EqualsIgnoringCase(word, block->begin);
    if (block_ == nullptr && !begins)
      Refuse(Quoted(word) + " has no " + std::string(block->begin) + " before it");
    if (block_ != nullptr && (begins || block_ != block)) {
      Refuse(Quoted(word) + " is inside another block; close that with " + std::string(block_->end));
    }
    block_ = begins ? block : nullptr;
    rule_.reset();
    return true;
  }

  // Score-P takes `include` for a function's name, and it can be one. It is a keyword here where a name makes
  // no sense: in a file that does not write keywords in upper case, and in front of a line's patterns.
  [[nodiscard]] bool IsKeyword(std::string_view word, std::string_view keyword, bool ends_line) const {
    if (word == keyword) return true;
    return EqualsIgnoringCase(word, keyword) &&
           (!rule_ || loose_case_ || (patterns_on_line_ == 0 && !ends_line));
  }

  bool ParseRuleKeyword(std::string_view word, bool ends_line) {
    const auto is = [&](std::string_view keyword) { return IsKeyword(word, keyword, ends_line); };
    if (is("INCLUDE") || is("EXCLUDE")) {
      rule_ = Rule{.pattern = {}, .excludes = is("EXCLUDE")};
      loose_case_ = loose_case_ || (word != "INCLUDE" && word != "EXCLUDE");
      patterns_on_line_ = 0;
      return true;
    }
    if (!is("MANGLED") && !is("DEMANGLED")) return false;
    if (block_->list == &Rules::files) Refuse(Quoted(word) + " cannot be used for file names; remove it");
    OpenRule(word).mangled = is("MANGLED");
    return true;
  }

  void ParsePattern(const Word& word) {
    Rule rule = OpenRule(word.text);
    RuleList& list = rules_.*block_->list;
    // PIRA's `INCLUDE a -> b` asks for the calls of b in a. A sled is on for all callers or none, so keep b.
    if (word.text == "->" && !rule.excludes && patterns_on_line_ > 0) {
      list.rules.pop_back();
      --patterns_on_line_;
      is_piras_ = true;
      return;
    }
    rule.pattern = word.text;
    rule.lacks_escapes = word.lacks_escapes;
    rule.line = lines_.number();
    rules_.Add(list, std::move(rule));
    ++patterns_on_line_;
  }

  Rule& OpenRule(std::string_view word) {
    if (!rule_) Refuse(Quoted(word) + " belongs to no rule; put INCLUDE or EXCLUDE before it");
    return *rule_;
  }

  [[noreturn]] void Refuse(const std::string& fault) const {
    throw Error(rules_.Message(lines_.number(), fault));
  }

  Lines lines_;
  Rules rules_;
  const Block* block_ = nullptr;
  std::optional<Rule> rule_;     // What the next pattern means.
  size_t patterns_on_line_ = 0;  // Of that rule.
  bool loose_case_ = false;
  bool is_piras_ = false;
};

}  // namespace

Rules ParseScoreP(std::string_view text, const std::string& path) { return ScorePParser(text, path).Parse(); }

}  // namespace flip::filter
