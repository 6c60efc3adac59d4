#pragma once

#include <string>
#include <string_view>

#include "flip/tool.h"

namespace flip::runtime {

struct LoadedTool {
  const flip_tool* definition;
  std::string name;  // As it was given, but with an absolute path.
  std::string arguments;
};

// `setting` is NAME or PATH, and perhaps a colon and arguments. Throws Error.
LoadedTool LoadTool(std::string_view setting);

}  // namespace flip::runtime
