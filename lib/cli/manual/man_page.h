#pragma once

#include <iosfwd>

#include "cli/manual/command.h"

namespace flip::cli {

void WriteManPage(const Command& flip, std::ostream& out);

}  // namespace flip::cli
