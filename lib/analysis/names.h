// Finding functions by what a user types.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/profile.h"

namespace flip::analysis {

// Replaces each outermost pair of brackets that holds anything, as in `f<int>` to `f<...>`. The brackets in
// an operator's name stay.
std::string ElideBrackets(std::string_view name, char open, char close, std::string_view replacement);

// A qualified name without return type, template arguments and parameters: `Grid::solve`.
std::string BareName(std::string_view name);

// Whether `pattern` is part of the function's name or of one of its symbols, or matches one as a shell
// pattern. Letter case is ignored.
bool Matches(const Function& function, const std::string& pattern);

// The functions that `name` stands for: a full name, a symbol or MODULE+0xADDRESS; failing that a bare name,
// with or without its leading scopes; failing that the same in any letter case, or without Fortran's
// underscore.
std::vector<FunctionId> FunctionsNamed(const Profile& profile, const std::string& name);

// The one function that `name` stands for. Throws Error, which lists candidates.
FunctionId FindFunction(const Profile& profile, const std::string& name);

// The plainest text for which FindFunction() gives `id`.
std::string UniqueName(const Profile& profile, FunctionId id);

}  // namespace flip::analysis
