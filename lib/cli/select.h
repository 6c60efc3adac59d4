// What flip select does.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace flip::cli {

// As the user typed them.
struct SelectOptions {
  std::vector<std::string> profiles;
  std::optional<std::string> target;
  std::string tool = "scorep";
  std::string calibration;
  std::optional<std::string> cost_ns;
  std::vector<std::string> surveys;
  std::string graph;
  bool allow_gaps = false;
  std::string strategy = "best";
  std::optional<std::string> min_duration;
  std::vector<std::string> keep;
  std::vector<std::string> drop;
  std::vector<std::string> keep_queries;
  std::vector<std::string> drop_queries;
  std::vector<std::string> why;
  bool curve = false;
  std::string evaluate;
  std::string output;
  std::string format = "text";
};

std::vector<std::string> SelectToolNames();
std::vector<std::string> SelectStrategyNames();

void Select(const SelectOptions& options);

struct SelectionTexts {
  std::string filter;
  std::string json;
  std::string summary;
};

// The same without printing anything. `options.format` is not used.
SelectionTexts SelectQuietly(const SelectOptions& options);

}  // namespace flip::cli
