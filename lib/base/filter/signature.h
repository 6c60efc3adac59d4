// C++ signatures as the demangler, GCC and TAU spell them. These functions also take fnmatch patterns.
#pragma once

#include <string>
#include <string_view>

namespace flip::filter {

struct Signature {
  std::string_view return_type;  // Empty if there is none.
  std::string_view name;
  std::string_view parameters;  // From the parenthesis to the end; empty if there are none.
};

Signature SplitSignature(std::string_view text);

// Name and parameters in a form on which the spellings agree: no spaces, and `const` behind its type.
std::string CanonicalSignature(const Signature& signature);

// Rewrites what only GCC and TAU write, such as `long int` and `(void)`, as the demangler does.
std::string WithDemanglerWords(std::string_view text);

// Without tags such as [abi:cxx11], which no instrumenter shows.
std::string WithoutAbiTags(std::string_view text);

bool IsIdentifierLetter(char letter);

// The keyword, and not a name such as `apply_operator`.
bool EndsWithOperatorKeyword(std::string_view text);

}  // namespace flip::filter
