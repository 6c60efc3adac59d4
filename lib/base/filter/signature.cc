#include "base/filter/signature.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/filter/rules.h"
#include "base/text.h"

namespace flip::filter {
namespace {

// The last outermost parenthesis, unless it belongs to a scope, as in `f(int)::local`, or to `operator()`.
size_t ParametersStart(std::string_view text) {
  size_t start = kNowhere;
  size_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '(' && depth++ == 0) start = at;
    if (text[at] == ')' && depth > 0) --depth;
    if (text[at] == ':' && depth == 0) start = kNowhere;
  }
  if (start == kNowhere) return text.size();
  const bool call_operator =
      EndsWithOperatorKeyword(text.substr(0, start)) && text.substr(start).starts_with("()");
  return call_operator ? text.size() : start;
}

// Just past the last space that is outside all brackets and before any `operator`.
size_t NameStart(std::string_view head) {
  size_t start = 0;
  size_t parentheses = 0;
  size_t angles = 0;  // Not counted in parentheses, where they may be comparisons.
  for (size_t at = 0; at < head.size();) {
    const std::string_view token = FirstToken(head.substr(at));
    at += token.size();
    if (token == "(" || token == "{") ++parentheses;
    if ((token == ")" || token == "}") && parentheses > 0) --parentheses;
    if (parentheses > 0) continue;
    if (token == "<") ++angles;
    if (token == ">" && angles > 0) --angles;
    if (angles > 0) continue;
    if (token == "operator") break;
    if (token == " " && !head.substr(at).starts_with("const::")) start = at;
  }
  return start;
}

// Appends tokens without spaces, and holds a leading `const` back until the end of its type's name.
class CanonicalWriter {
 public:
  void Write(std::string_view text) {
    while (!text.empty()) {
      const std::string_view token = FirstToken(text);
      text.remove_prefix(token.size());
      if (token != " " && token != "\t") WriteToken(token);
    }
  }

  std::string Finish() && { return std::move(result_); }

 private:
  struct List {
    bool of_parameters;
    bool const_pending = false;
  };

  void WriteToken(std::string_view token) {
    const bool starts_type = result_.ends_with('(') || result_.ends_with('<') || result_.ends_with(',');
    if (token == "const" && starts_type && !lists_.empty()) {
      lists_.back().const_pending = true;
      return;
    }
    const bool closes = token == ")" || token == ">";
    const bool ends_type = closes || token == ",";
    if (!lists_.empty() && (ends_type || token == "*" || token == "\\" || token == "&")) {
      // The const of a parameter passed by value is no part of the function's type.
      const bool by_value = ends_type && lists_.back().of_parameters;
      if (std::exchange(lists_.back().const_pending, false) && !by_value) result_ += "const";
      if (closes) lists_.pop_back();
    }
    if (token == "(" || token == "<") lists_.push_back({.of_parameters = token == "("});
    result_ += token;
    // Only a symbol tells the type of a number, as in `3ul`.
    if (token.front() >= '0' && token.front() <= '9' && token.find_first_not_of("0123456789ul") == kNowhere)
      result_.resize(result_.find_last_not_of("ul") + 1);
  }

  std::string result_;
  std::vector<List> lists_;
};

}  // namespace

bool IsIdentifierLetter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_';
}

std::string_view FirstToken(std::string_view text) {
  const auto length = static_cast<size_t>(
      std::ranges::find_if_not(text, [](char c) { return IsIdentifierLetter(c); }) - text.begin());
  return text.substr(0, std::max<size_t>(length, 1));
}

int BracketStep(std::string_view text, size_t at) {
  const char letter = text[at];
  if (letter == '<' || letter == '>') {
    std::string_view before = text.substr(0, at);
    if (before.ends_with('-')) return 0;
    for (int signs = 0;
         signs < 2 && !before.empty() && std::string_view("<=>").find(before.back()) != kNowhere; ++signs)
      before.remove_suffix(1);
    if (EndsWithOperatorKeyword(before)) return 0;
  }
  if (letter == '(' || letter == '<' || letter == '[' || letter == '{') return 1;
  return letter == ')' || letter == '>' || letter == ']' || letter == '}' ? -1 : 0;
}

bool IsTypeKeyword(std::string_view word) {
  return IsOneOf(word, {"auto", "bool", "char", "const", "constexpr", "double", "float", "int", "long",
                        "short", "signed", "static", "typename", "unsigned", "virtual", "void"});
}

bool EndsWithOperatorKeyword(std::string_view text) {
  constexpr std::string_view kKeyword = "operator";
  if (!text.ends_with(kKeyword)) return false;
  text.remove_suffix(kKeyword.size());
  return text.empty() || !IsIdentifierLetter(text.back());
}

Signature SplitSignature(std::string_view text) {
  const size_t parameters = ParametersStart(text);
  const std::string_view head = Trim(text.substr(0, parameters));
  size_t name = NameStart(head);
  // TAU writes `char *f()`, where the star belongs to the return type.
  while (name > 0 && (head.substr(name).starts_with("\\*") || head.substr(name).starts_with('&'))) {
    name += head[name] == '&' ? 1 : 2;
  }
  return {.return_type = Trim(head.substr(0, name)),
          .name = head.substr(name),
          .parameters = text.substr(parameters)};
}

std::string CanonicalSignature(const Signature& signature) {
  CanonicalWriter writer;
  for (const std::string_view part : {signature.name, signature.parameters}) {
    // In parentheses it would end the name of a type.
    writer.Write(WithoutInnerNamespaces(ReplaceAll(part, "(anonymous namespace)", "{anonymous}")));
  }
  return std::move(writer).Finish();
}

std::string WithDemanglerWords(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> kWords = {{
      {"long long unsigned int", "unsigned long long"},
      {"long unsigned int", "unsigned long"},
      {"short unsigned int", "unsigned short"},
      {"long int", "long"},
      {"short int", "short"},
      {"(void)", "()"},
      {"{anon}", "{anonymous}"},
      {"…", "*"},
  }};
  std::string result(text);
  for (const auto& [theirs, ours] : kWords) result = ReplaceAll(result, theirs, ours);
  return result;
}

std::string WithoutInnerNamespaces(std::string_view text) {
  return ReplaceAll(ReplaceAll(text, "std::__cxx11::", "std::"), "std::__1::", "std::");
}

std::string WithoutAbiTags(std::string_view text) {
  std::string result;
  for (size_t tag = 0; (tag = text.find("[abi:")) != kNowhere;) {
    result += text.substr(0, tag);
    text.remove_prefix(std::min(text.find(']', tag), text.size() - 1) + 1);
  }
  return result.append(text);
}

}  // namespace flip::filter
