// Reading the profile that a command was given.
#pragma once

#include <optional>
#include <string>

#include "analysis/run/profile.h"
#include "analysis/run/sources.h"

namespace flip::cli {

struct NamedProfile {
  analysis::Profile profile;  // Its functions have names.
  analysis::Sources sources;
};

// From the texts of --rank and --thread. Throws Error.
analysis::Scope ParseScope(const std::optional<std::string>& rank, const std::optional<std::string>& thread);

// Shows its progress on a terminal. Throws Error.
NamedProfile LoadNamed(const std::string& path, const analysis::Scope& scope = {});

// For formats that have no place to say that the run is incomplete, or was not all recorded.
void WarnOfMissingParts(const analysis::Profile& profile, const std::string& prefix = "");

// For commands to which it does not matter how the run has ended, or that say so themselves.
void WarnOfUnreadFiles(const analysis::Profile& profile);

}  // namespace flip::cli
