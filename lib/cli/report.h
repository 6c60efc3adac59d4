// The work of `flip report`.
#pragma once

#include <optional>
#include <string>

namespace flip::cli {

struct ReportOptions {
  std::string profile;
  std::string format = "text";
  std::string output;
  std::string sort;
  std::string match;
  bool tree = false;
  bool ranks = false;
  bool mpi = false;
  bool counters = false;
  std::optional<std::string> rank;
  std::optional<std::string> thread;
  std::optional<std::string> callers;
  std::optional<std::string> callees;
  std::optional<std::string> limit;
  std::optional<std::string> threshold;
};

// Throws Error.
void Report(const ReportOptions& options);

}  // namespace flip::cli
