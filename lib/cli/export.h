// The work of `flip export`.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace flip::cli {

struct ExportOptions {
  std::vector<std::string> profiles;
  std::string format;
  std::string output;
  std::vector<std::string> parameters;  // Each is NAME=VALUE,VALUE,...
  std::optional<std::string> rank;
  std::optional<std::string> thread;
};

std::vector<std::string> ExportFormats();

// Throws Error.
void Export(const ExportOptions& options);

}  // namespace flip::cli
