// Filter text to rules. All three functions throw an Error that names `path` and the line.
#pragma once

#include <string>
#include <string_view>

#include "base/filter/rules.h"

namespace flip::filter {

// Tells the dialect from the first keyword.
Rules ParseFilter(std::string_view text, const std::string& path);

Rules ParseScoreP(std::string_view text, const std::string& path);
Rules ParseTau(std::string_view text, const std::string& path);

}  // namespace flip::filter
