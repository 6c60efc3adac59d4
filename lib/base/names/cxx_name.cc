#include "base/names/cxx_name.h"

#include <array>
#include <memory_resource>
#include <utility>

#include "base/names/cut_name.h"
#include "base/names/printer.h"

namespace flip::cxx_names {
namespace {

using ast::Node;

// NOLINTBEGIN(*-identifier-naming,bugprone-derived-method-shadowing-base-method): LLVM calls these by name

class Arena {
 public:
  template <typename Class, typename... Arguments>
  Class* makeNode(Arguments&&... arguments) {
    return new (memory_.allocate(sizeof(Class))) Class(std::forward<Arguments>(arguments)...);
  }

  void* allocateNodeArray(size_t count) { return memory_.allocate(count * sizeof(Node*)); }

 private:
  std::array<std::byte, 4096> first_block_;
  std::pmr::monotonic_buffer_resource memory_{first_block_.data(), first_block_.size()};
};

// GCC writes the scope of `A<T>::value` in an expression, and the class that a constructor is inherited from,
// as a type, which later parts may refer back to. Clang writes a list of names. Only trying tells them apart.
enum class Scopes { kListsIfPlain, kTypes, kLists };

class Parser : public ast::AbstractManglingParser<Parser, Arena> {
 public:
  Parser(std::string_view symbol, Scopes scopes)
      : Base(symbol.data(), symbol.data() + symbol.size()), scopes_(scopes) {}

  // Every cycle of the grammar passes through one of these, or through a template's parameter list.
  Node* parseType() {
    return Nested([&] { return Base::parseType(); });
  }
  Node* parseQualifiedType() {
    return Nested([&] { return Base::parseQualifiedType(); });
  }
  Node* parseExpr() {
    return Nested([&] { return Base::parseExpr(); });
  }
  Node* parseBracedExpr() {
    return Nested([&] { return Base::parseBracedExpr(); });
  }
  Node* parseEncoding(bool with_parameters = true) {
    return Nested([&] { return Base::parseEncoding(with_parameters); });
  }
  Node* parseName(NameState* state = nullptr) {
    return Nested([&] { return Base::parseName(state); });
  }
  Node* parseTemplateArg() {
    return Nested([&] { return consumeIf('I') ? OldPack() : Base::parseTemplateArg(); });
  }

  Node* parseTemplateParam() {
    if (look(1) == 'L') return Base::parseTemplateParam();
    size_t index = 0;
    if (!consumeIf('T')) return nullptr;
    if (look() != '_') {
      if (parsePositiveInteger(&index)) return nullptr;
      ++index;
    }
    return consumeIf('_') ? make<TemplateParameter>(index) : nullptr;
  }

  Node* parseUnresolvedName(bool is_global) {
    const bool is_plain = look(2) >= '0' && look(2) <= '9';
    const bool is_list = scopes_ == Scopes::kLists || (scopes_ == Scopes::kListsIfPlain && is_plain);
    if (is_global || is_list || !consumeIf("sr")) return Base::parseUnresolvedName(is_global);
    const Node* scope = parseType();
    const Node* name = scope != nullptr ? parseBaseUnresolvedName() : nullptr;
    return name != nullptr ? make<ast::QualifiedName>(scope, name) : nullptr;
  }

  Node* parseSpecialName() {
    if (consumeIf("TW")) return Special("TLS wrapper function for ", parseName());
    if (consumeIf("TH")) return Special("TLS init function for ", parseName());
    if (consumeIf("GTt")) return Special("transaction clone for ", parseEncoding());
    return Base::parseSpecialName();
  }

  // GNU's demangler calls a constructor by the last name before it. That gives a lambda's a name at all.
  Node* parseSourceName(NameState* state) { return last_name_ = Base::parseSourceName(state); }
  Node* parseTemplateArgs(bool are_the_functions = false) {
    const ast::ScopedOverride kept(last_name_);
    // LLVM leaves this off in all of a conversion operator's type, and so fails on `operator std::string`.
    const ast::ScopedOverride nested(TryToParseTemplateArgs, true);
    return Base::parseTemplateArgs(are_the_functions);
  }
  Node* parseCtorDtorName(Node*& scope, NameState* state) {
    if (scopes_ != Scopes::kLists && (consumeIf("CI1") || consumeIf("CI2"))) {
      if (state != nullptr) state->CtorDtorConversion = true;
      return parseType() != nullptr && last_name_ != nullptr ? make<ast::CtorDtorName>(last_name_, false, 0)
                                                             : nullptr;
    }
    const bool is_destructor = look() == 'D';
    Node* name = Base::parseCtorDtorName(scope, state);
    if (name == nullptr || last_name_ == nullptr || !scope->getBaseName().empty()) return name;
    return make<ast::CtorDtorName>(last_name_, is_destructor, 0);
  }

  [[nodiscard]] std::string_view last_identifier() const {
    return last_name_ != nullptr ? last_name_->getBaseName() : "";
  }

 private:
  using Base = AbstractManglingParser;

  template <typename Parse>
  Node* Nested(Parse parse) {
    const ast::ScopedOverride deeper(nesting_, nesting_ + 1);
    return nesting_ > kMaxNesting ? nullptr : parse();
  }

  Node* Special(std::string_view kind, const Node* subject) {
    return subject != nullptr ? make<ast::SpecialName>(kind, subject) : nullptr;
  }

  // GCC still gives some functions a second symbol in this form.
  Node* OldPack() {
    const size_t first = Names.size();
    while (!consumeIf('E')) {
      Node* element = parseTemplateArg();
      if (element == nullptr) return nullptr;
      Names.push_back(element);
    }
    return make<ast::TemplateArgumentPack>(popTrailingNodeArray(first));
  }

  Scopes scopes_;
  size_t nesting_ = 0;
  Node* last_name_ = nullptr;
};

// NOLINTEND(*-identifier-naming,bugprone-derived-method-shadowing-base-method)

// LLVM's parser descends into these without asking Parser.
size_t NestedParameterDeclarations(std::string_view symbol) {
  size_t count = 0;
  for (size_t at = 0; (at = symbol.find('T', at)) < symbol.size() - 1; ++at) {
    const char kind = symbol[at + 1];
    if (kind == 'p' || kind == 't' || kind == 'n') ++count;
  }
  return count;
}

bool IsPastLimit(std::string_view symbol) {
  return symbol.size() > kMaxSymbolBytes || NestedParameterDeclarations(symbol) > kMaxNesting;
}

std::optional<std::string> Written(const Node& root, std::string_view symbol) {
  if (std::optional<std::string> whole = Print(root, Detail::kWhole, kMaxNameBytes)) return whole;
  const CutMark mark(symbol);
  std::optional<std::string> name =
      Print(root, Detail::kWithoutArguments, kMaxNameBytes - mark.text().size());
  if (name) name->append(mark.text());
  return name;
}

}  // namespace

std::optional<std::string> Demangle(std::string_view symbol) {
  if (IsPastLimit(symbol)) return std::nullopt;
  for (const Scopes scopes : {Scopes::kListsIfPlain, Scopes::kTypes, Scopes::kLists}) {
    Parser parser(symbol, scopes);
    if (const Node* root = parser.parse()) return Written(*root, symbol);
  }
  return std::nullopt;
}

std::string_view LastIdentifier(std::string_view symbol) {
  if (IsPastLimit(symbol)) return {};
  Parser parser(symbol, Scopes::kListsIfPlain);
  parser.parse(/*ParseParams=*/false);
  return parser.last_identifier();
}

}  // namespace flip::cxx_names
