// Names as people type them.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace flip::analysis::query {

// In lower case and without underscores, so that `onCallPathTo` equals `on_call_path_to`.
std::string Folded(std::string_view name);

// "did you mean 'NAME'?" for the nearest of `names`, or `otherwise` if none is near.
std::string Suggestion(std::string_view wrong, std::span<const std::string_view> names,
                       const std::string& otherwise);

}  // namespace flip::analysis::query
