#include "base/filter/declarations.h"

#include <algorithm>
#include <map>
#include <vector>

#include "base/filter/rules.h"
#include "base/filter/signature.h"
#include "base/text.h"

namespace flip::filter {
namespace {

constexpr std::string_view kBindingsStart = "[with ";
constexpr std::string_view kAny = "\x01";  // Becomes a wildcard last, since `*` would be taken for a pointer.

using Parts = std::vector<std::string_view>;

// At the separators that lie outside all brackets.
Parts SplitList(std::string_view list, char separator) {
  Parts parts;
  int depth = 0;
  size_t start = 0;
  for (size_t at = 0; at < list.size(); ++at) {
    depth += BracketStep(list, at);
    if (list[at] != separator || depth > 0) continue;
    parts.push_back(Trim(list.substr(start, at - start)));
    start = at + 1;
  }
  if (!Trim(list).empty()) parts.push_back(Trim(list.substr(start)));
  return parts;
}

std::string Arity(std::string_view parameters) {
  return '\n' + std::to_string(SplitList(parameters.substr(1, parameters.rfind(')') - 1), ',').size());
}

// With a mark after each number, so that a wildcard for further arguments cannot make 10 of 1.
std::string WithClosedNumbers(std::string_view canonical) {
  std::string result;
  for (const char letter : canonical) {
    const bool ends_argument = letter == ',' || letter == '>' || letter == kAny.front();
    if (ends_argument && !result.empty() && result.back() >= '0' && result.back() <= '9') result += ';';
    result += letter;
  }
  return result;
}

bool IsPlainName(std::string_view text) {
  return !text.empty() && text.front() > '9' && IsIdentifierLetter(text.front()) &&
         FirstToken(text) == text && !IsTypeKeyword(text) && text != "true" && text != "false";
}

bool LooksLikeTypedef(std::string_view name) {
  const bool is_capitals =
      name.size() > 2 && std::ranges::all_of(name, [](char c) { return c >= 'A' && c <= 'Z'; });
  return is_capitals || name.starts_with("MPI_") ||
         EndsWithAny(name, {"_t", "type", "iterator", "string", "stream"});
}

// GCC leaves out the arguments that a template has by default, and keeps the names of typedefs.
std::string WithOpenTypes(std::string_view text) {
  std::string result;
  std::vector<size_t> name_starts(1);  // Of the qualified name that is being read, at each depth.
  while (!text.empty()) {
    const std::string_view token = FirstToken(text);
    text.remove_prefix(token.size());
    if (IsIdentifierLetter(token.front())) {
      if (!result.ends_with("::")) name_starts.back() = result.size();
      const bool is_last = !text.starts_with("::") && !text.starts_with('<');
      if (is_last && (result.ends_with(">::") || LooksLikeTypedef(token))) {
        result.erase(name_starts.back()).append(kAny);
        continue;
      }
    } else if (token == "<") {
      name_starts.push_back(result.size());
    } else if (token == ">" && name_starts.size() > 1) {
      name_starts.pop_back();
      result += kAny;
    }
    result += token;
  }
  return result;
}

// GCC also leaves out the namespace of a type that shares it with the function.
std::string WithOpenScopes(std::string_view text) {
  std::string result;
  for (; !text.empty(); text.remove_prefix(FirstToken(text).size())) {
    if (IsPlainName(FirstToken(text)) && !result.ends_with("::")) result += kAny;
    result += FirstToken(text);
  }
  return result;
}

// GCC lists the function's own arguments, then those of its class, and then typedefs.
class Bindings {
 public:
  Bindings(std::string_view list, Strictness strictness)
      : is_loose_(strictness == Strictness::kLoose && !list.empty()) {
    for (const std::string_view binding : SplitList(list, ';')) {
      const size_t equals = binding.find(" = ");
      if (equals == kNowhere) continue;
      const std::string_view key = binding.substr(0, equals);
      std::string_view value = binding.substr(equals + 3);
      if (value.starts_with('{') && value.ends_with('}')) value = value.substr(1, value.size() - 2);
      positions_.try_emplace(key.substr(key.rfind(' ') + 1), values_.size());
      values_.push_back(is_loose_ ? WithOpenScopes(value) : std::string(value));
    }
  }

  [[nodiscard]] std::string PutInto(std::string_view text) const {
    std::string result;
    while (!text.empty() && result.size() <= kMaxPatternBytes) {
      const std::string_view token = FirstToken(text);
      text.remove_prefix(token.size());
      const auto position = result.ends_with("::") ? positions_.end() : positions_.find(token);
      if (position == positions_.end()) {
        result += token;
      } else if (result.ends_with("const ") && !text.starts_with("::")) {
        result.insert(result.size() - 6, values_[position->second] + ' ');
      } else {
        result += values_[position->second];
      }
    }
    return ReplaceAll(result, "&&&", "&");
  }

  // In a loose pattern, a name that is not bound may be a typedef, so the whole type is left open.
  [[nodiscard]] std::string TypeFor(std::string_view type) const {
    for (std::string_view rest = type; is_loose_ && !rest.empty();
         rest.remove_prefix(FirstToken(rest).size())) {
      if (IsPlainName(FirstToken(rest)) && !positions_.contains(FirstToken(rest)))
        return std::string(kAny).append(type.ends_with('&') ? "&" : "");
    }
    return PutInto(type);
  }

  // The class may call its parameters otherwise than the list does, so they go by position.
  [[nodiscard]] std::string Instantiate(std::string_view name) const {
    const size_t open = name.find('<');
    const size_t close = name.find(">::", open);
    if (close == kNowhere) return std::string(name) + OwnArguments();
    const Parts keys = SplitList(name.substr(open + 1, close - open - 1), ',');
    size_t first = values_.size() - std::min<size_t>(std::ranges::count_if(keys, IsOpen), values_.size());
    for (size_t index = 0; index < keys.size(); ++index) {
      const auto position = positions_.find(keys[index]);
      if (position != positions_.end() && position->second >= index) first = position->second - index;
    }
    std::string result(name.substr(0, open + 1));
    for (size_t index = 0; index < keys.size() && result.size() <= kMaxPatternBytes; ++index) {
      const std::string_view key = keys[index];
      if (index > 0) result += ',';
      if (IsPlainName(key) && !positions_.contains(key) && first + index < values_.size()) {
        result += values_[first + index];
      } else {
        result += TypeFor(key);
      }
    }
    return WithOpenTypes(result + '>') + PutInto(name.substr(close + 1)) + (first > 0 ? OwnArguments() : "");
  }

 private:
  static bool IsOpen(std::string_view key) {
    return IsPlainName(key) || key.ends_with('>') || key.ends_with('*');
  }

  // The list does not tell where they end.
  [[nodiscard]] std::string OwnArguments() const {
    return values_.empty() ? "" : '<' + WithOpenTypes(values_.front()).append(kAny) + '>';
  }

  std::map<std::string_view, size_t> positions_;
  std::vector<std::string> values_;
  bool is_loose_;
};

// Elsewhere a star in front of a name is likely a wildcard, as in `apply*step()`.
bool EndsReturnType(std::string_view before, std::string_view after) {
  const std::string_view name = FirstToken(after);
  const size_t word =
      std::ranges::find_if_not(before.rbegin(), before.rend(), IsIdentifierLetter).base() - before.begin();
  const bool is_declaration = after.find('(') != kNowhere;
  if (IsTypeKeyword(before.substr(word)))
    return is_declaration || after.substr(name.size()).starts_with("::");
  return is_declaration &&
         (word == before.size() || before.ends_with("_t") || after.substr(name.size()).starts_with("::") ||
          after.substr(name.size()).starts_with('<') || after.find(",*") != kNowhere);
}

bool StandsForSpace(std::string_view before, std::string_view after, bool is_in_head) {
  if (before.empty() || after.empty()) return false;
  const char last = before.back();
  const char next = after.front();
  if (last == ',' || last == ';' || last == '=')
    return IsIdentifierLetter(next) || next == '-' || next == '{';
  if (next == '=' || after.starts_with("[with") || after.starts_with("\\[with")) return true;
  if (last == '>' && next == '>') return true;
  if (!IsIdentifierLetter(next)) return false;
  if (last == ')') return after.starts_with("const");
  const bool ends_type = IsIdentifierLetter(last) || last == '>' || last == '&' || last == '*';
  return ends_type && (!is_in_head || EndsReturnType(before, after));
}

}  // namespace

std::optional<std::string> WithSpacesForStars(std::string_view pattern) {
  if (pattern.starts_with('*') && pattern.find('(') == kNowhere) return std::nullopt;
  std::string result(pattern);
  int depth = 0;
  bool has_parameters = false;
  for (size_t at = 0; at < pattern.size(); ++at) {
    depth += BracketStep(pattern, at);
    has_parameters = has_parameters || (depth == 1 && pattern[at] == '(');
    if (pattern[at] == '*' &&
        StandsForSpace(pattern.substr(0, at), pattern.substr(at + 1), depth == 0 && !has_parameters))
      result[at] = ' ';
  }
  if (result == pattern) return std::nullopt;
  return result;
}

std::string WithLiteralPointers(std::string_view pattern) {
  std::string result;
  bool follows_type = false;
  bool has_parameters = false;
  for (const char letter : pattern) {
    has_parameters = has_parameters || letter == '(';
    if (letter == '*' && follows_type && has_parameters) result += '\\';
    if (letter != ' ' && letter != '*') follows_type = IsIdentifierLetter(letter) || letter == '>';
    result += letter;
  }
  return result;
}

bool HasBindings(std::string_view declaration) { return declaration.find(kBindingsStart) != kNowhere; }

std::optional<std::string> OverloadPattern(std::string_view declaration, Strictness strictness) {
  const size_t start = std::min(declaration.find(kBindingsStart), declaration.size());
  const std::string_view list =
      declaration.substr(std::min(start + kBindingsStart.size(), declaration.size()));
  const auto up_to_bracket = [](std::string_view text) {
    return Trim(text.substr(0, text.size() - (text.ends_with('\\') ? 1 : 0)));
  };
  const Bindings bindings(up_to_bracket(list.substr(0, list.rfind(']'))), strictness);
  const Signature written = SplitSignature(up_to_bracket(declaration.substr(0, start)));
  if (std::ranges::none_of(written.name, IsIdentifierLetter)) return std::nullopt;

  const size_t close = written.parameters.rfind(')');
  if (close == kNowhere) return std::nullopt;
  std::string types;
  for (const std::string_view type : SplitList(written.parameters.substr(1, close - 1), ',')) {
    types.append(types.empty() ? "" : ", ").append(bindings.TypeFor(type));
    if (types.size() > kMaxPatternBytes) return std::nullopt;
  }
  // A pack stands for any number of parameters.
  const bool has_pack = !list.empty() && written.parameters.find(" ...") != kNowhere;
  const std::string parameters = '(' + (has_pack ? std::string(kAny) : WithOpenTypes(types)) +
                                 std::string(written.parameters.substr(close));
  const std::string name = bindings.Instantiate(written.name);
  if (list.empty() && name == written.name && parameters.find(kAny) == kNowhere) return std::nullopt;
  const std::string pattern = CanonicalSignature({.return_type = {}, .name = name, .parameters = parameters});
  return ReplaceAll(WithClosedNumbers(pattern), kAny, "*") + (has_pack ? "\n*" : Arity(written.parameters));
}

std::string OverloadText(std::string_view canonical, std::string_view parameters) {
  return WithClosedNumbers(canonical) + (parameters.empty() ? "" : Arity(parameters));
}

}  // namespace flip::filter
