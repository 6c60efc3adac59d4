// Writes the tree of LLVM's demangler in the spelling of GNU's, which nm, GDB and users' filters have.
#pragma once

#include <llvm/Demangle/ItaniumDemangle.h>

#include <cstddef>
#include <optional>
#include <string>

namespace flip::cxx_names {

namespace ast = llvm::itanium_demangle;

// A template's parameter. LLVM's parser would put in the argument at once, but a symbol may refer back to
// the parameter from within another template, where it stands for another argument.
class TemplateParameter final : public ast::Node {
 public:
  // LLVM's node for a parameter whose argument is not known yet, which is thus never made.
  static constexpr Kind kKind = KForwardTemplateReference;

  explicit TemplateParameter(size_t index)
      : Node(kKind, Cache::Unknown, Cache::Unknown, Cache::Unknown), index_(index) {}

  [[nodiscard]] size_t index() const { return index_; }

  bool hasRHSComponentSlow(ast::OutputBuffer& out) const override;
  bool hasArraySlow(ast::OutputBuffer& out) const override;
  bool hasFunctionSlow(ast::OutputBuffer& out) const override;

 private:
  void printLeft(ast::OutputBuffer& out) const override;
  void printRight(ast::OutputBuffer& out) const override;

  size_t index_;
};

enum class Detail { kWhole, kWithoutArguments };

// Empty if the text would be longer than `max_bytes`, or take undue time or stack.
std::optional<std::string> Print(const ast::Node& root, Detail detail, size_t max_bytes);

}  // namespace flip::cxx_names
