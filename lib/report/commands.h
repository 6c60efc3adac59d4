// What a profile is the profile of.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/run/profile.h"

namespace flip::report {

using Command = std::vector<std::string>;

// The different command lines of the processes that have figures. That of Profile::Leader() comes first.
std::vector<Command> CommandsOf(const analysis::Profile& profile);

// "./app 5", "the sum of 3 runs of ./app 5" or "the sum of 2 commands: ./app 5; ./app 6". `spell` quotes a
// word.
std::string CommandOf(const analysis::Profile& profile, std::string (*spell)(std::string_view) = nullptr);

}  // namespace flip::report
