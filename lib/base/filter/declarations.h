// Patterns that are C++ declarations, which say more than a symbol does and say it otherwise.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/filter/signature.h"

namespace flip::filter {

// `void Grid::fill(int, int)` for `void*Grid::fill(int,*int)`. Empty if no star looks like a space.
std::optional<std::string> WithSpacesForStars(std::string_view pattern);

// With each star among the parameters that follows a type escaped, so that it is a pointer.
std::string WithLiteralPointers(std::string_view pattern);

// Whether GCC's list of template arguments, `[with T = int]`, follows.
bool HasBindings(std::string_view declaration);

// A pattern for OverloadText(), with the bindings put in, and wildcards for typedef names and default
// template arguments. Empty if the declaration needs none of that.
std::optional<std::string> OverloadPattern(std::string_view declaration);

// The canonical signature and the number of parameters, which a wildcard would leave open.
std::string OverloadText(const Signature& signature);

}  // namespace flip::filter
