// Finding functions by what a user types.
#pragma once

#include <string>
#include <vector>

#include "analysis/run/profile.h"
#include "base/names/spellings.h"

namespace flip::analysis {

using flip::BareName;
using flip::ElideBrackets;

// Whether `pattern` is part of the function's name or of one of its symbols, or matches one as a shell
// pattern. Letter case is ignored.
bool Matches(const Function& function, const std::string& pattern);

// The functions that `name` stands for, with their clones, the heaviest first. See NameQuery.
std::vector<FunctionId> FunctionsNamed(const Profile& profile, const std::string& name);

// The one function that `name` stands for, or else its heaviest clone. Throws Error, which lists candidates.
FunctionId FindFunction(const Profile& profile, const std::string& name);

// The other clones of the function that ran, and its original. The heaviest come first.
std::vector<FunctionId> ClonesOf(const Profile& profile, FunctionId id);

// Spells out the odd bytes of names that would otherwise look the same in text or in JSON.
void KeepNamesApart(Profile& profile);

// The plainest text for which FindFunction() gives `id`.
std::string UniqueName(const Profile& profile, FunctionId id);

}  // namespace flip::analysis
