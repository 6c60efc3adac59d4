// The work of `flip diff`.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace flip::analysis {
struct DiffOptions;
}

namespace flip::cli {

struct DiffArguments {
  std::string before;
  std::string after;
  std::string format = "text";
  std::string output;
  std::string gate = "all";
  std::vector<std::string> ignore;
  std::optional<std::string> fail_above;
  std::optional<std::string> drift;
  std::optional<std::string> limit;
};

analysis::DiffOptions DiffOptionsOf(const DiffArguments& arguments);  // Throws Error.

// Returns false if the gate fails. Throws Error.
bool DiffProfiles(const DiffArguments& arguments);

}  // namespace flip::cli
