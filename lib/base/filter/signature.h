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

// Rewrites what only GCC, TAU and reports write, such as `long int` and `(void)`, as the demangler does.
std::string WithDemanglerWords(std::string_view text);

// Without tags such as [abi:cxx11], which no instrumenter shows.
std::string WithoutAbiTags(std::string_view text);

// `std::` for `std::__cxx11::` and `std::__1::`.
std::string WithoutInnerNamespaces(std::string_view text);

bool IsIdentifierLetter(char letter);

// The word or the one other character at the start of `text`, which is not empty.
std::string_view FirstToken(std::string_view text);

// 1 if a bracket of any kind opens at `at`, -1 if one closes, and 0 for any other letter or an operator's
// sign.
int BracketStep(std::string_view text, size_t at);

// A word that can only be part of a type or stand before one, such as `double` or `virtual`.
bool IsTypeKeyword(std::string_view word);

// The keyword, and not a name such as `apply_operator`.
bool EndsWithOperatorKeyword(std::string_view text);

}  // namespace flip::filter
