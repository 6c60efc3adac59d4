// Patterns that are C++ declarations, which say more than a symbol does and say it otherwise.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace flip::filter {

// `void Grid::fill(int, int)` for `void*Grid::fill(int,*int)`. Empty if no star looks like a space.
std::optional<std::string> WithSpacesForStars(std::string_view pattern);

// With each star among the parameters that follows a type escaped, so that it is a pointer.
std::string WithLiteralPointers(std::string_view pattern);

// Whether GCC's list of template arguments, `[with T = int]`, follows.
bool HasBindings(std::string_view declaration);

enum class Strictness { kStrict, kLoose };

// A pattern for OverloadText(), with the bindings put in, and wildcards for default template arguments and
// for what looks like a typedef. In a loose one with bindings, any other name counts as that. Empty if the
// declaration needs none of this.
std::optional<std::string> OverloadPattern(std::string_view declaration, Strictness strictness);

// The canonical signature and the number of parameters, which a wildcard would leave open.
std::string OverloadText(std::string_view canonical, std::string_view parameters);

}  // namespace flip::filter
