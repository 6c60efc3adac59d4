#include "analysis/strategy/query/parser.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "analysis/strategy/query/spelling.h"
#include "base/error.h"
#include "base/lists.h"
#include "base/mapped_file.h"
#include "base/text.h"

namespace flip::analysis::query {
namespace {

namespace fs = std::filesystem;
using Kind = Token::Kind;

constexpr std::array<std::string_view, 5> kDirectives = {"import", "instrument", "begin_at", "end_at",
                                                         "ignore_possible_calls"};

[[noreturn]] void FailExpecting(const std::string& expected, const Token& found) {
  found.location.Fail("expected " + expected + ", but found " + found.Describe());
}

bool TakeIf(Lexer& lexer, char sign) { return lexer.Peek().Is(sign) && lexer.Take().Is(sign); }

std::string Identity(const fs::path& path) {
  std::error_code ignored;  // Reading the file reports the fault.
  return fs::weakly_canonical(path, ignored);
}

class Parser {
 public:
  Query Run(std::string_view text, const std::string& origin) && {
    const TextLocation end = ReadFile(text, origin);
    if (query_.results.empty() && !last_) {
      end.Fail(R"(the query selects nothing; write a selector such as by_name("solve.*", %%))");
    }
    if (query_.results.empty()) query_.results.push_back(*last_);
    for (Step& step : query_.steps) {
      for (Input& input : step.inputs) Resolve(input);
    }
    for (Input& result : query_.results) Resolve(result);
    states_.resize(query_.steps.size());
    for (size_t step = 0; step < query_.steps.size(); ++step) Order(step);
    return std::move(query_);
  }

 private:
  enum class State : uint8_t { kNew, kOpen, kOrdered };

  struct Definition {
    TextLocation location;
    size_t step = 0;
  };

  TextLocation ReadFile(std::string_view text, const std::string& origin) {
    const TextLocation start{.origin = query_.origins.emplace_back(origin)};
    bytes_ += text.size();
    if (bytes_ > kMaxBytes) start.Fail("the query and its imports exceed the limit of 1 MiB; shorten them");
    open_files_.push_back(Identity(origin));
    read_files_.insert(open_files_.back());
    Lexer lexer(text, start.origin);
    while (lexer.Peek().kind != Kind::kEnd) {
      if (TakeIf(lexer, '!')) {
        ReadDirective(lexer);
      } else {
        ReadDefinition(lexer);
      }
    }
    open_files_.pop_back();
    return lexer.Peek().location;
  }

  void ReadDefinition(Lexer& lexer) {
    const Token first = lexer.Take();
    if (first.kind == Kind::kReference || first.kind == Kind::kEverything) {
      last_ = Input{.written = first, .step = {}};
      return;
    }
    if (first.kind != Kind::kName) FailExpecting("a selector, NAME = selector, or a !directive", first);
    if (!TakeIf(lexer, '=')) {
      last_ = ReadCall(lexer, first, 1);
      return;
    }
    const Token selector = lexer.Take();
    if (selector.kind != Kind::kName) FailExpecting("a selector such as join(%a, %b)", selector);
    last_ = ReadCall(lexer, selector, 1);
    const auto [earlier, added] = definitions_.emplace(first.text, Definition{first.location, *last_->step});
    if (!added) {
      first.location.Fail(Quoted(first.text) + " is already defined at " + earlier->second.location.Text() +
                          "; give one of them another name");
    }
  }

  Input ReadCall(Lexer& lexer, const Token& selector, size_t depth) {
    if (depth > kMaxNesting) {
      selector.location.Fail("selectors nest deeper than the limit of " + std::to_string(kMaxNesting) +
                             "; give the inner ones names");
    }
    if (++selectors_ > kMaxSelectors) {
      selector.location.Fail("the query has more than the limit of " + std::to_string(kMaxSelectors) +
                             R"( selectors; combine names in one pattern, as in "a|b")");
    }
    if (!TakeIf(lexer, '(')) {
      selector.location.Fail(
          Quoted(selector.text) +
          " is not followed by '('; put % before the name of a set, or quotes around a pattern");
    }
    Step step = ReadArguments(lexer, selector, depth);
    query_.steps.push_back(std::move(step));
    return {.written = selector, .step = query_.steps.size() - 1};
  }

  // From behind the opening parenthesis.
  Step ReadArguments(Lexer& lexer, const Token& name, size_t depth) {
    Step step{.selector = name, .values = {}, .inputs = {}};
    if (TakeIf(lexer, ')')) return step;
    do {
      Token token = lexer.Take();
      const bool is_boolean = token.kind == Kind::kName && (token.text == "true" || token.text == "false");
      if (token.kind == Kind::kString || token.kind == Kind::kNumber || is_boolean) {
        step.values.push_back(std::move(token));
      } else if (token.kind == Kind::kReference || token.kind == Kind::kEverything) {
        step.inputs.push_back({.written = std::move(token), .step = {}});
      } else if (token.kind == Kind::kName) {
        step.inputs.push_back(ReadCall(lexer, token, depth + 1));
      } else {
        FailExpecting("a string, a number, %NAME, %% or a selector", token);
      }
    } while (TakeIf(lexer, ','));
    if (!TakeIf(lexer, ')')) {
      FailExpecting("',' or the ')' that closes " + Quoted(name.text) + " of line " +
                        std::to_string(name.location.line),
                    lexer.Peek());
    }
    return step;
  }

  void ReadDirective(Lexer& lexer) {
    const Token name = lexer.Take();
    if (name.kind != Kind::kName) FailExpecting("a directive such as import after '!'", name);
    Step arguments;
    if (TakeIf(lexer, '(')) {
      arguments = ReadArguments(lexer, name, 0);
    } else if (lexer.Peek().kind == Kind::kString) {
      arguments.values.push_back(lexer.Take());  // As CaPI's README writes it.
    }
    const auto require = [&](size_t strings, size_t sets, const char* usage) {
      if (arguments.values.size() != strings || arguments.inputs.size() != sets ||
          (strings > 0 && arguments.values.front().kind != Kind::kString)) {
        name.location.Fail("wrong arguments; write !" + name.text + usage);
      }
    };
    const std::string directive = Folded(name.text);
    if (directive == "import" || directive == "include") {
      require(1, 0, R"(("FILE"))");
      Import(arguments.values.front());
    } else if (directive == "instrument" || directive == "beginat" || directive == "endat") {
      require(0, 1, "(%NAME)");
      query_.results.push_back(arguments.inputs.front());
    } else if (directive == "ignorepossiblecalls") {
      require(0, 0, " alone");
      query_.follows_possible_calls = false;
    } else {
      name.location.Fail("unknown directive " + Quoted(name.text) + "; " +
                         Suggestion(name.text, kDirectives,
                                    "use import, instrument, begin_at, end_at or ignore_possible_calls"));
    }
  }

  void Import(const Token& name) {
    // CaPI looks in the working directory only.
    const fs::path beside = fs::path(name.location.origin).parent_path() / name.text;
    std::error_code ignored;
    const std::string path = fs::exists(beside, ignored) ? beside.string() : name.text;
    const std::string identity = Identity(path);
    if (std::ranges::count(open_files_, identity) > 0) {
      name.location.Fail(Quoted(name.text) +
                         " imports itself, directly or through others; remove this import");
    }
    if (!identity.empty() && read_files_.contains(identity)) return;
    if (open_files_.size() > kMaxImportNesting) {
      name.location.Fail("imports nest deeper than the limit of " + std::to_string(kMaxImportNesting) +
                         "; import the inner files directly");
    }
    std::optional<MappedFile> file;
    try {
      file.emplace(path);
    } catch (const Error& error) {
      name.location.Fail(error.what() +
                         std::string("; put the file beside this query or in the working directory"));
    }
    ReadFile(AsText(file->bytes()), path);
  }

  void Resolve(Input& input) const {
    if (input.written.kind != Kind::kReference) return;
    const std::string& name = input.written.text;
    if (const auto found = definitions_.find(name); found != definitions_.end()) {
      input.step = found->second.step;
      return;
    }
    const auto names =
        Transformed(definitions_, [](const auto& known) { return std::string_view(known.first); });
    input.written.location.Fail(
        "no set is named " + Quoted(name) + "; " +
        Suggestion(name, names, "define it with NAME = selector, or import its file"));
  }

  // A name may be used before its definition. The depth is at most kMaxSelectors.
  void Order(size_t step) {
    if (states_[step] != State::kNew) return;
    states_[step] = State::kOpen;
    for (const Input& input : query_.steps[step].inputs) {
      if (!input.step) continue;
      if (states_[*input.step] == State::kOpen) FailOnCycle(input.written);
      Order(*input.step);
    }
    states_[step] = State::kOrdered;
    query_.order.push_back(step);
  }

  [[noreturn]] static void FailOnCycle(const Token& use) {
    use.location.Fail(use.Describe() + " depends on its own result; define the set from other sets only");
  }

  Query query_;
  std::map<std::string, Definition> definitions_;
  std::optional<Input> last_;
  std::vector<std::string> open_files_;
  std::set<std::string> read_files_;
  std::vector<State> states_;
  size_t bytes_ = 0;
  size_t selectors_ = 0;
};

}  // namespace

Query Parse(std::string_view text, const std::string& origin) { return Parser().Run(text, origin); }

}  // namespace flip::analysis::query
