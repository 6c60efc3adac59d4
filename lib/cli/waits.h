// The work of `flip waits`.
#pragma once

#include <optional>
#include <string>

namespace flip::cli {

struct WaitsOptions {
  std::string profile;
  std::string format = "text";
  std::string output;
  std::optional<std::string> limit;
};

// Throws Error.
void ReportWaits(const WaitsOptions& options);

}  // namespace flip::cli
