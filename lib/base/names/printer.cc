#include "base/names/printer.h"

#include <charconv>
#include <cstdlib>
#include <limits>
#include <string_view>

namespace flip::cxx_names {
namespace {

using ast::Node;
using ast::NodeArray;
using ast::ScopedOverride;
using Text = std::string_view;

constexpr size_t kMaxDepth = 4096;
constexpr size_t kStepsPerByte = 4;  // Empty packs take steps, and write nothing.
constexpr unsigned kNoPack = std::numeric_limits<unsigned>::max();

template <typename Class>
const Class& As(const Node& node) {
  return static_cast<const Class&>(node);
}

// The arguments of the template that a function's name ends with, if it does.
const Node* OwnArguments(const Node* name) {
  while (name->getKind() == Node::KLocalName) name = As<ast::LocalName>(*name).Entity;
  return name->getKind() == Node::KNameWithTemplateArgs ? As<ast::NameWithTemplateArgs>(*name).TemplateArgs
                                                        : nullptr;
}

// A symbol numbers the second of a kind as 0, and the first not at all.
size_t Ordinal(Text digits) {
  size_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return digits.empty() ? 1 : number + 2;
}

// Whether an operand needs no parentheses.
bool IsSimple(const Node& node) {
  switch (node.getKind()) {
    case Node::KQualifiedName:
    case Node::KNameType:
    case Node::KNestedName:
    case Node::KInitListExpr:
    case Node::KFunctionParam:
      return true;
    default:
      return false;
  }
}

// Every node passes through printLeft() and printRight(). What both demanglers spell alike is left to LLVM.
class Printer final : public ast::OutputBuffer {
 public:
  Printer(Detail detail, size_t max_bytes) : detail_(detail), max_bytes_(max_bytes) {}
  ~Printer() override { std::free(getBuffer()); }

  [[nodiscard]] bool IsPastLimit() const {
    return steps_ > kStepsPerByte * max_bytes_ || getCurrentPosition() > max_bytes_;
  }

  void printLeft(const Node& node) override {
    const ScopedOverride deeper(depth_, depth_ + 1);
    if (TakeStep() && !WriteName(node) && !WriteType(node) && !WriteExpression(node))
      OutputBuffer::printLeft(node);
  }

  void printRight(const Node& node) override {
    const ScopedOverride deeper(depth_, depth_ + 1);
    if (!TakeStep() || node.getKind() == Node::KFunctionEncoding) return;
    if (node.getKind() == Node::KReferenceType) {
      WithReferent(node, [&](const Node& referent, bool) {
        if (referent.hasArray(*this) || referent.hasFunction(*this)) *this << ')';
        printRight(referent);
      });
    } else {
      OutputBuffer::printRight(node);
    }
  }

  // Calls `use` on the argument, in the scope where that was written. False if there is none.
  template <typename Use>
  bool WithArgument(const TemplateParameter& parameter, Use use) {
    if (scope_ == nullptr || in_lambda_signature_) return false;
    NodeArray arguments;
    As<ast::TemplateArgs>(*scope_->arguments).match([&](NodeArray list, const Node*) { arguments = list; });
    if (parameter.index() >= arguments.size()) return false;
    Node* argument = arguments[parameter.index()];
    if (argument->getKind() == Node::KTemplateParamQualifiedArg)
      argument = static_cast<ast::TemplateParamQualifiedArg*>(argument)->getArg();
    if (argument->getKind() == Node::KTemplateArgumentPack) {
      const NodeArray pack = As<ast::TemplateArgumentPack>(*argument).getElements();
      if (CurrentPackMax == kNoPack) {
        CurrentPackMax = pack.size();
        CurrentPackIndex = 0;
      }
      if (CurrentPackIndex >= pack.size()) return true;
      argument = pack[CurrentPackIndex];
    }
    const ScopedOverride outer(scope_, scope_->outer);
    use(*argument);
    return true;
  }

 private:
  struct Scope {
    const Node* arguments;
    const Scope* outer;
  };

  // Nodes read the last letter, so there has to be one even where the limit cuts them short.
  bool TakeStep() {
    if (depth_ > kMaxDepth) steps_ = kStepsPerByte * max_bytes_;
    ++steps_;
    if (IsPastLimit() && empty()) *this << ' ';
    return !IsPastLimit();
  }

  bool WriteName(const Node& node) {
    switch (node.getKind()) {
      case Node::KFunctionEncoding:
        WriteFunction(node, /*with_return_type=*/true);
        return true;
      case Node::KLocalName:
        WriteLocalName(As<ast::LocalName>(node));
        return true;
      case Node::KNameWithTemplateArgs:
        WriteTemplate(As<ast::NameWithTemplateArgs>(node));
        return true;
      case Node::KConversionOperatorType: {
        const ScopedOverride own(scope_, template_ != nullptr ? template_ : scope_);
        OutputBuffer::printLeft(node);
        return true;
      }
      case Node::KClosureTypeName:
        As<ast::ClosureTypeName>(node).match(
            [&](NodeArray, const Node*, NodeArray parameters, const Node*, Text number) {
              const ScopedOverride lambda(in_lambda_signature_, true);
              *this << "{lambda";
              WriteParameters(parameters);
              *this << '#' << Ordinal(number) << '}';
            });
        return true;
      case Node::KExpandedSpecialSubstitution:
        OutputBuffer::printLeft(node);
        if (Text(*this).ends_with(">>")) insert(getCurrentPosition() - 1, " ", 1);
        return true;
      case Node::KUnnamedTypeName:
        As<ast::UnnamedTypeName>(node).match(
            [&](Text number) { *this << "{unnamed type#" << Ordinal(number) << '}'; });
        return true;
      default:
        return false;
    }
  }

  // Constraints are left out, since only some compilers put them into symbols.
  void WriteFunction(const Node& node, bool with_return_type) {
    const auto& function = As<ast::FunctionEncoding>(node);
    const Scope own{.arguments = OwnArguments(function.getName()), .outer = scope_};
    const ScopedOverride inside(scope_, own.arguments != nullptr ? &own : scope_);
    const Node* result = with_return_type && detail_ == Detail::kWhole ? function.getReturnType() : nullptr;
    if (result != nullptr) {
      printLeft(*result);
      if (!result->hasRHSComponent(*this)) *this << ' ';
    }
    {
      const ScopedOverride outside(scope_, own.outer);
      function.getName()->print(*this);
    }
    WriteParameters(function.getParams());
    if ((function.getCVQuals() & ast::QualConst) != 0) *this << " const";
    if ((function.getCVQuals() & ast::QualVolatile) != 0) *this << " volatile";
    if ((function.getCVQuals() & ast::QualRestrict) != 0) *this << " restrict";
    if (function.getRefQual() != ast::FrefQualNone)
      *this << (function.getRefQual() == ast::FrefQualLValue ? " &" : " &&");
    if (result != nullptr) printRight(*result);
    if (function.getAttrs() != nullptr) function.getAttrs()->print(*this);
  }

  void WriteLocalName(const ast::LocalName& name) {
    if (name.Encoding->getKind() == Node::KFunctionEncoding) {
      WriteFunction(*name.Encoding, /*with_return_type=*/false);
    } else {
      name.Encoding->print(*this);
    }
    *this << "::";
    name.Entity->print(*this);
  }

  void WriteTemplate(const ast::NameWithTemplateArgs& name) {
    {
      const Scope own{.arguments = name.TemplateArgs, .outer = scope_};
      const ScopedOverride current(template_, &own);
      name.Name->print(*this);
    }
    if (IsPastLimit()) return;
    *this << (Text(*this).ends_with('<') ? " <" : "<");
    As<ast::TemplateArgs>(*name.TemplateArgs).match([&](NodeArray list, const Node*) {
      WriteArguments(list);
    });
    *this << (back() == '>' && getCurrentPosition() != end_of_trimmed_list_ ? " >" : ">");
  }

  void WriteParameters(NodeArray parameters) {
    *this << '(';
    WriteArguments(parameters);
    *this << ')';
  }

  void WriteArguments(NodeArray arguments) {
    if (detail_ == Detail::kWhole || arguments.empty()) return WriteList(arguments);
    *this << "...";
  }

  // An empty pack leaves its comma behind, except at the end of the list.
  void WriteList(NodeArray list) {
    size_t end = getCurrentPosition();
    for (size_t index = 0; index < list.size() && !IsPastLimit(); ++index) {
      if (index > 0) *this << ", ";
      const size_t start = getCurrentPosition();
      list[index]->print(*this);
      if (getCurrentPosition() > start) end = getCurrentPosition();
    }
    if (end == getCurrentPosition() || IsPastLimit()) return;
    setCurrentPosition(end);
    end_of_trimmed_list_ = end;
  }

  bool WriteType(const Node& node) {
    switch (node.getKind()) {
      case Node::KNameType:
        if (node.getBaseName() != "std::nullptr_t") return false;
        *this << "decltype(nullptr)";
        return true;
      case Node::KPostfixQualifiedType:
        As<ast::PostfixQualifiedType>(node).match([&](const Node* type, Text kind) {
          printLeft(*type);
          *this << (kind == " complex" ? " _Complex" : " _Imaginary");
        });
        return true;
      case Node::KVectorType:
        As<ast::VectorType>(node).match([&](const Node* type, const Node* size) {
          type->print(*this);
          *this << " __vector(";
          if (size != nullptr) size->print(*this);
          *this << ')';
        });
        return true;
      case Node::KFunctionType:
        As<ast::FunctionType>(node).match([&](const Node* result, auto...) {
          printLeft(*result);
          if (!result->hasRHSComponent(*this)) *this << ' ';
        });
        return true;
      case Node::KQualType:
        WriteQualified(As<ast::QualType>(node));
        return true;
      case Node::KReferenceType:
        WithReferent(node, [&](const Node& referent, bool is_lvalue) {
          printLeft(referent);
          *this << (referent.hasArray(*this)      ? " ("
                    : referent.hasFunction(*this) ? "("
                                                  : "")
                << (is_lvalue ? "&" : "&&");
        });
        return true;
      case Node::KTemplateArgumentPack:
        WriteList(As<ast::TemplateArgumentPack>(node).getElements());
        return true;
      case Node::KParameterPackExpansion:
        WriteExpansion(*As<ast::ParameterPackExpansion>(node).getChild());
        return true;
      default:
        return false;
    }
  }

  // `const T` is const only once if T is const itself.
  void WriteQualified(const ast::QualType& type) {
    printLeft(*type.getChild());
    if ((type.getQuals() & ast::QualConst) != 0 && !Text(*this).ends_with(" const")) *this << " const";
    if ((type.getQuals() & ast::QualVolatile) != 0) *this << " volatile";
    if ((type.getQuals() & ast::QualRestrict) != 0) *this << " restrict";
  }

  // References to references collapse, also through a template's parameter.
  template <typename Use>
  void WithReferent(const Node& type, const Use& use, bool is_lvalue = false) {
    const ScopedOverride deeper(depth_, depth_ + 1);
    if (!TakeStep()) return;
    if (type.getKind() == Node::KReferenceType) {
      As<ast::ReferenceType>(type).match([&](const Node* referent, ast::ReferenceKind kind) {
        WithReferent(*referent, use, is_lvalue || kind == ast::ReferenceKind::LValue);
      });
    } else if (type.getKind() != TemplateParameter::kKind ||
               !WithArgument(As<TemplateParameter>(type),
                             [&](const Node& argument) { WithReferent(argument, use, is_lvalue); })) {
      use(type, is_lvalue);
    }
  }

  // Writing the first element is what finds the pack. Returns its size, or kNoPack.
  unsigned WriteExpansion(const Node& pattern) {
    const ScopedOverride index(CurrentPackIndex, kNoPack);
    const ScopedOverride size(CurrentPackMax, kNoPack);
    const size_t start = getCurrentPosition();
    pattern.print(*this);
    if (IsPastLimit()) return 0;
    if (CurrentPackMax == kNoPack) {
      if (!IsSimple(pattern)) insert(start, "(", 1);
      *this << (IsSimple(pattern) ? "..." : ")...");
      return kNoPack;
    }
    if (CurrentPackMax == 0) setCurrentPosition(start);
    while (++CurrentPackIndex < CurrentPackMax && !IsPastLimit()) pattern.print(*this << ", ");
    return CurrentPackMax;
  }

  bool WriteExpression(const Node& node) {
    switch (node.getKind()) {
      case Node::KBinaryExpr:
        As<ast::BinaryExpr>(node).match([&](const Node* left, Text sign, const Node* right, Node::Prec) {
          WriteInfix(*left, sign, *right);
        });
        return true;
      case Node::KMemberExpr:
        As<ast::MemberExpr>(node).match([&](const Node* left, Text sign, const Node* right, Node::Prec) {
          WriteInfix(*left, sign, *right);
        });
        return true;
      case Node::KPrefixExpr:
        As<ast::PrefixExpr>(node).match(
            [&](Text sign, const Node* operand, Node::Prec) { WritePrefixed(sign, *operand); });
        return true;
      case Node::KConditionalExpr:
        As<ast::ConditionalExpr>(node).match(
            [&](const Node* test, const Node* yes, const Node* no, Node::Prec) {
              WriteInfix(*test, "?", *yes);
              WritePrefixed(" : ", *no);
            });
        return true;
      case Node::KCallExpr:
        As<ast::CallExpr>(node).match([&](const Node* callee, NodeArray arguments, auto...) {
          const bool has_type = callee->getKind() == Node::KFunctionEncoding;
          WriteOperand(has_type ? *As<ast::FunctionEncoding>(*callee).getName() : *callee);
          WriteParameters(arguments);
        });
        return true;
      case Node::KEnclosingExpr:
        As<ast::EnclosingExpr>(node).match([&](Text keyword, const Node* operand, Node::Prec) {
          operand->print(*this << keyword << (keyword.ends_with(' ') ? "(" : " ("));
          *this << ')';
        });
        return true;
      case Node::KSizeofParamPackExpr:
        As<ast::SizeofParamPackExpr>(node).match([&](const Node* pack) {
          const size_t start = getCurrentPosition();
          const unsigned size = WriteExpansion(*pack);
          if (IsPastLimit()) return;
          setCurrentPosition(start);
          *this << (size == kNoPack ? 0 : size);
        });
        return true;
      case Node::KNewExpr:
        As<ast::NewExpr>(node).match(
            [&](NodeArray place, const Node* type, NodeArray values, bool is_global, auto...) {
              *this << (is_global ? "::new " : "new ");
              if (!place.empty()) WriteParameters(place);
              type->print(*this << (place.empty() ? "" : " "));
              WriteParameters(values);
            });
        return true;
      case Node::KFunctionParam:
        As<ast::FunctionParam>(node).match([&](Text number) { *this << "{parm#" << Ordinal(number) << '}'; });
        return true;
      case Node::KFloatLiteral:
        return WriteBits<ast::FloatLiteral>(node, "float");
      case Node::KDoubleLiteral:
        return WriteBits<ast::DoubleLiteral>(node, "double");
      case Node::KLongDoubleLiteral:
        return WriteBits<ast::LongDoubleLiteral>(node, "long double");
      default:
        return false;
    }
  }

  void WriteOperand(const Node& operand) {
    if (!IsSimple(operand)) *this << '(';
    operand.print(*this);
    if (!IsSimple(operand)) *this << ')';
  }

  void WriteInfix(const Node& left, Text sign, const Node& right) {
    if (sign == ">") *this << '(';
    WriteOperand(left);
    *this << sign;
    WriteOperand(right);
    if (sign == ">") *this << ')';
  }

  // The address of a plain member function shows no parameters.
  void WritePrefixed(Text sign, const Node& operand) {
    *this << sign;
    if (sign == "&" && operand.getKind() == Node::KFunctionEncoding) {
      const auto& function = As<ast::FunctionEncoding>(operand);
      if (function.getName()->getKind() == Node::KNestedName && function.getCVQuals() == ast::QualNone &&
          function.getRefQual() == ast::FrefQualNone) {
        return WriteOperand(*function.getName());
      }
    }
    WriteOperand(operand);
  }

  template <typename Literal>
  bool WriteBits(const Node& node, Text type) {
    As<Literal>(node).match([&](Text bits) { *this << '(' << type << ")[" << bits << ']'; });
    return true;
  }

  Detail detail_;
  size_t max_bytes_;
  size_t steps_ = 0;
  size_t depth_ = 0;
  size_t end_of_trimmed_list_ = 0;  // GNU's demangler puts no space there.
  const Scope* scope_ = nullptr;
  const Scope* template_ = nullptr;  // The one whose name is being written.
  bool in_lambda_signature_ = false;
};

bool AskArgument(const TemplateParameter& parameter, ast::OutputBuffer& out,
                 bool (Node::*question)(ast::OutputBuffer&) const) {
  bool answer = false;
  static_cast<Printer&>(out).WithArgument(parameter,
                                          [&](const Node& argument) { answer = (argument.*question)(out); });
  return answer;
}

}  // namespace

bool TemplateParameter::hasRHSComponentSlow(ast::OutputBuffer& out) const {
  return AskArgument(*this, out, &Node::hasRHSComponent);
}

bool TemplateParameter::hasArraySlow(ast::OutputBuffer& out) const {
  return AskArgument(*this, out, &Node::hasArray);
}

bool TemplateParameter::hasFunctionSlow(ast::OutputBuffer& out) const {
  return AskArgument(*this, out, &Node::hasFunction);
}

void TemplateParameter::printLeft(ast::OutputBuffer& out) const {
  if (!static_cast<Printer&>(out).WithArgument(*this, [&](const Node& argument) { out.printLeft(argument); }))
    out << "auto:" << index_ + 1;
}

void TemplateParameter::printRight(ast::OutputBuffer& out) const {
  static_cast<Printer&>(out).WithArgument(*this, [&](const Node& argument) { out.printRight(argument); });
}

std::optional<std::string> Print(const Node& root, Detail detail, size_t max_bytes) {
  Printer printer(detail, max_bytes);
  root.print(printer);
  if (printer.IsPastLimit()) return std::nullopt;
  return std::string(Text(printer));
}

}  // namespace flip::cxx_names
